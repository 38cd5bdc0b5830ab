#!/usr/bin/env bash
# Runs a search as a Ray job. Usage: submit.sh FOLDER OUT
#
# FOLDER holds dataset.yaml and its files, and is uploaded. Ray deletes that copy after the job, so OUT is an
# absolute path on the head node. Submit again with the same OUT to resume.
set -euo pipefail

if [[ "${2:-}" != /* ]]; then
  echo "Give OUT as an absolute path on the head node, or the results are deleted with the job." >&2
  exit 2
fi
ray job submit --address "${RAY_DASHBOARD:-http://127.0.0.1:8265}" --working-dir "$1" -- \
  autoaug search dataset.yaml --ray auto --out "$2"
