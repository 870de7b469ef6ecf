#!/bin/sh
# Writes new random secrets for the compose file into secrets/ beside it, unless they are there already.
set -eu
folder=${1:-"$(dirname "$0")/secrets"}
random() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }

if [ ! -e "$folder/tokens.yaml" ]; then
  # Containers run as several users and must read the files, so it is the folder that keeps others out.
  mkdir -p "$folder"
  chmod 700 "$folder"
  umask 022
  for name in console-token prometheus-token grafana-password; do random >"$folder/$name"; done
  cat >"$folder/tokens.yaml" <<END
version: 1
tokens:
  - { name: depot, token: '$(cat "$folder/console-token")', access: write }
  - { name: prometheus, token: '$(cat "$folder/prometheus-token")', access: read }
END
fi
echo "The console's token is in $folder/console-token, and the password of Grafana's admin in $folder/grafana-password."
