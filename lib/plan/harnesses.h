/* What the plan, the shell and sbxctl wrap agree on about harnesses. */
#pragma once

/* Below the home: where a harness inside keeps its settings and state. Its preset grants that. */
#define CLAUDE_STATE_FOLDER ".local/state/sbxsh/claude"
#define CODEX_STATE_FOLDER ".local/state/sbxsh/codex"
#define COPILOT_STATE_FOLDER ".local/state/sbxsh/copilot"

/* What a Codex outside has sbxsh run, once sbxctl wrap has written its environments.toml. */
#define CODEX_SERVER_COMMAND "exec codex exec-server --listen stdio"

/* Set to anything, even "", this keeps Codex from its shared daemon. */
#define CODEX_SERVER_VARIABLE "CODEX_EXEC_SERVER_URL"
/* This value also leaves it no shell of its own, should it not read environments.toml. */
#define CODEX_NO_SERVER "none"

/* Those of the names that Claude Code gives its sessions and snapshots. */
#define HARNESS_NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
