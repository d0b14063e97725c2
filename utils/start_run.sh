# shellcheck shell=bash
# Sourced by run.sh: reads its options, starts the Python that its steps run in, and defines `warm`.
: "${recipe:?}"

refuse() {
  echo "error: $1. See ./run.sh --help." >&2
  exit 2
}

stage=0 stop_stage=9 sweeps=0 experiment=(--config conf/demo.yaml)
while (($#)); do
  [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
  case $1 in
    -h | --help) sed -n '2,/^set /s/^# \{0,1\}//p' "$0" && exit 0 ;;
    --force) experiment+=("$1") && shift && continue ;;
    --stage | --stop-stage | --stop_stage) [[ ${2:-} =~ ^[0-9]{1,4}$ ]] || refuse "$1 needs a number from 0 to 9" ;;
    --config | --corpus | --exp | --nj | --cmd | --set | --sweep) (($# > 1)) || refuse "$1 needs a value" ;;
    *) refuse "there is no option $1" ;;
  esac
  [[ $1 != --sweep ]] || ((++sweeps == 1)) || refuse "--sweep varies one setting, so give it once"
  case $1 in
    --stage) stage=$((10#$2)) ;;
    --stop*) stop_stage=$((10#$2)) ;;
    *) experiment+=("$1=$2") ;;
  esac
  shift 2
done
((stage <= 9 && stage <= stop_stage)) || refuse "--stage must be from 0 to 9, and not after --stop-stage"

# shellcheck source=utils/environment.sh
source "$recipe/utils/environment.sh"

# spkphon/pipeline/warm.py describes what passes through the two pipes.
pipes=$(mktemp -d)
mkfifo "$pipes/requests" "$pipes/replies"
SPKPHON_STOP_STAGE=$stop_stage "$SPKPHON_PYTHON" -P -m spkphon.pipeline.warm "${experiment[@]}" \
  <&0 3<"$pipes/requests" 4>"$pipes/replies" &
warm_python=$!
exec 8>"$pipes/requests" 9<"$pipes/replies"
rm -r "$pipes"

await_python() {
  python_status=0
  wait "$warm_python" 2>/dev/null || python_status=$?
  while kill -0 "$warm_python" 2>/dev/null; do wait "$warm_python" 2>/dev/null || python_status=$?; done
}

python_has_gone() {
  trap - EXIT
  await_python
  if ((python_status == 137)); then
    echo "error: the run was killed, most likely for lack of memory." \
      "Finished work is kept; run it again, with a smaller --nj if it happens again." >&2
  fi
  exit "$python_status"
}

# In a subshell, so that writing to a Python that has died does not end this shell before it can say why.
send() { (printf '%s\0' "$#" "$@" >&8) 2>/dev/null || true; }

receive() { IFS= read -r -d '' -u 9 "$1" || python_has_gone; }

warm() {
  local status
  send "$PWD" "$@"
  receive status
  return "$status"
}

trap 'send; await_python' EXIT
trap 'kill -TERM "$warm_python" 2>/dev/null; send; python_has_gone' INT TERM HUP
receive SPKPHON_HELD
receive exp
export SPKPHON_HELD exp
