# Where things are on the throw-away host.
# shellcheck disable=SC2034 # The files that source this one use the variables.

TEST_USER=tester
HOST_STATE=/run/test-host       # on a tmpfs that no other mount namespace holds
CHECKOUT=/usr/src/sbxsh         # tests/ and the programs of build/, read-only
SERVER_LOG=$HOST_STATE/servers/log
SERVER_FILES=$HOST_STATE/servers/files # served as they are, by their path
SERVER_GIT=$HOST_STATE/servers/git     # bare repositories, served under /git/
TEST_CA=/usr/local/share/ca-certificates/test-host.crt
GUEST_CACHE=/var/cache/sbxsh-tests # the machine's, filled by tools/deps

HOST_IPV4=198.51.100.1
HOST_IPV6=2001:db8::1
DNS_ADDRESS=198.51.100.53
