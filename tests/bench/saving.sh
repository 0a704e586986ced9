#!/bin/bash
# usage: tests/host/run tests/bench/saving.sh
# Counts how often a command reads a hidden .env, standalone, while the host saves it by rename.
set -euo pipefail

readonly SAVES=200
save=(python3 "$PWD/tests/system/view/save.py")
mkdir ~/saving && cd ~/saving
settings='{"sandbox": {"filesystem": {"denyRead": ["'$PWD'/.env"]}}}'

for draft in .env.tmp other; do
    for loop in python cat; do
        reader="${save[*]} read"
        [[ $loop == python ]] || reader='touch ready; until [ -e stop ]; do cat .env 2>/dev/null; done | sort -u'
        rm -f ready stop && echo SECRET >.env
        sbxsh --isolated --settings "$settings" -c "$reader" >../seen &
        until [[ -e ready ]]; do sleep 0.02; done
        "${save[@]}" save "$draft" "$SAVES"
        touch stop && wait
        echo "by way of $draft, by a loop of $loop: $(grep -c SECRET ../seen || true) of $SAVES saves were read"
    done
done
