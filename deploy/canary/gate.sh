#!/bin/sh
# Waits until "aaa compare" decides, and exits as it does: 0 to promote the canary, and 1 to roll it back.
# With no verdict in time it exits 3, or 2 if the command could not run.
# Only 0 means that the canary is good.
#
#   gate.sh --data /var/lib/aaa --by version 1.4.0 1.5.0 --metric judge
#
# GATE_TRIES and GATE_EVERY (seconds) say how long it waits, and AAA names the command.
tries=${GATE_TRIES:-60}

while :; do
  ${AAA:-aaa} compare "$@"
  status=$?
  # 2 is also the answer until the canary's first run is stored, so it is waited out like 3.
  [ "$status" -eq 2 ] || [ "$status" -eq 3 ] || exit "$status"
  tries=$((tries - 1))
  [ "$tries" -gt 0 ] || exit "$status"
  sleep "${GATE_EVERY:-60}"
done
