/* Where commands find the ssh agent of credentials.sshKeys. */
#pragma once

/* If a plan's unix_sockets has this folder, init makes the socket in it: a LISTENER_SSH_AGENT. */
#define SSH_AGENT_FOLDER "/dev/.sbxsh/ssh"
#define SSH_AGENT_SOCKET SSH_AGENT_FOLDER "/agent"
