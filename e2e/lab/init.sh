#!/bin/bash
# PID 1 of a lab host. It starts each service whose name is written to the pipe `start`, and starts
# it again when it ends. Killing this process ends the host with all its processes, mounts and links.
cd "$1" || exit
while read -r name; do
  while true; do
    bash -c 'echo $$ >"$0.pid"; source "./$0.sh"' "$name" >>"$name.log" 2>&1 </dev/null
    sleep 1
  done &
done <>start
