# shellcheck disable=SC2034 # The tests use the variables.

STORM="python3 $BATS_TEST_DIRNAME/limits/storm.py"

# usage: eat MEGABYTES [PYTHON]. Prints a command that fills so much memory, then runs that.
eat() {
    echo "python3 -c 'import os; a = b\"x\" * ($1 << 20); ${2:-print(\"ate\")}'"
}
