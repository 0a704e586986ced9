# The throw-away host's network: one link, to a namespace that holds the test servers.
# They cannot be on the host, since the proxy refuses names that resolve to its own addresses.

server_names() {
    awk '$1 !~ /^#/ && $2 == "server" { print $1 }' "$CHECKOUT/tests/host/names"
}

server_addresses() {
    awk '$1 !~ /^#/ && $2 == "server" { for (i = 3; i <= NF; i++) print $i }' \
        "$CHECKOUT/tests/host/names"
}

# Prints the commands for `ip -batch` that bring eth0 up with the given addresses.
link_commands() {
    local address
    echo "link set lo up"
    # Neighbour discovery would wait a second or more for a generated link-local address.
    echo "link set eth0 addrgenmode none"
    for address; do
        case $address in
        *:*) echo "address add $address/64 dev eth0 nodad" ;;
        *) echo "address add $address/24 dev eth0" ;;
        esac
    done
    echo "link set eth0 up"
}

network_create() {
    local addresses
    mapfile -t addresses < <(server_addresses)
    ip netns add servers
    ip link add eth0 type veth peer name eth0 netns servers
    link_commands "$HOST_IPV4" "$HOST_IPV6" | ip -batch -
    link_commands "$DNS_ADDRESS" "${addresses[@]}" | ip -netns servers -batch -

    hostname test-host
    rm -f /etc/{hostname,hosts,resolv.conf} # any may be a link into /run
    echo test-host >/etc/hostname
    printf '127.0.0.1 localhost\n::1 localhost ip6-localhost\n127.0.1.1 test-host\n' >/etc/hosts
    echo "nameserver $DNS_ADDRESS" >/etc/resolv.conf
    sed -i 's/^hosts:.*/hosts: files dns/' /etc/nsswitch.conf
}

make_certificate() {
    local errors
    errors=$(openssl req -config /dev/null -x509 -days 2 -noenc -newkey ec \
        -pkeyopt ec_paramgen_curve:P-256 "$@" 2>&1) || die "$errors"
}

network_make_certificates() {
    local folder=$HOST_STATE/servers subjects
    subjects=$({
        server_names | sed 's/^/DNS:/'
        server_addresses | sed 's/^/IP:/'
    } | paste -sd,)
    mkdir -p "$folder" "${TEST_CA%/*}"
    make_certificate -subj "/CN=sbxsh test CA" -keyout "$folder/ca.key" -out "$TEST_CA" \
        -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign
    make_certificate -subj "/CN=sbxsh test servers" -CA "$TEST_CA" -CAkey "$folder/ca.key" \
        -keyout "$folder/server.key" -out "$folder/server.crt" \
        -addext "subjectAltName=$subjects" -addext extendedKeyUsage=serverAuth
    # What update-ca-certificates would do, without the seconds that its hooks take.
    cat "$TEST_CA" >>/etc/ssl/certs/ca-certificates.crt
    ln -sf "$TEST_CA" "/etc/ssl/certs/$(openssl x509 -noout -hash -in "$TEST_CA").0"
}

# Returns once every server listens.
network_start_servers() {
    local folder=$HOST_STATE/servers
    chown -R "$TEST_USER:" "$folder"
    nsenter --net=/run/netns/servers python3 -B "$CHECKOUT/tests/host/servers/main.py" \
        "$CHECKOUT/tests/host/names" "$DNS_ADDRESS" "$folder" "$TEST_USER" </dev/null ||
        die "the test servers did not start"
}
