#!/usr/bin/env bash
# Run the recipe through a real Slurm on this machine, and compare its scores with a local run's.
#
# usage: sudo utils/try_slurm.sh [--keep DIR] [run.sh options, for both runs]
# needs: apt-get install slurmctld slurmd slurm-client munge iproute2 openssl; utils/setup.sh dev
#
# The submit host and two nodes are network namespaces with no route out. Each node has a network of its own to the
# submit host, under another interface name, and none to the other node. The submit host has a third network, which
# leads nowhere and which the site's Dask config names. The first jobs have a walltime of one minute.
# With --keep, both experiments and Slurm's logs are copied to DIR.
set -euo pipefail
recipe=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export SPKPHON_PYTHON=${SPKPHON_PYTHON:-$recipe/.venv/bin/python}

die() {
  echo "error: $*" >&2
  exit 1
}

# Everything runs in namespaces of its own, so every daemon, network and mount ends with this script, however it ends.
if [[ $$ != 1 || -z ${TRY_SLURM_INSIDE:-} ]]; then
  ((EUID == 0)) || die "namespaces need root. Run this with sudo."
  for program in slurmctld slurmd sbatch munged mungekey ip ss openssl unshare "$SPKPHON_PYTHON"; do
    command -v "$program" >/dev/null || die "$program is missing. See the top of $0."
  done
  TRY_SLURM_INSIDE=1 exec unshare --net --mount --uts --ipc --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi
trap 'exit 130' INT TERM

mount -t tmpfs -o mode=755 tmpfs /run
work=/run/try_slurm
mkdir -p "$work/tmp" "$work/state"
export TMPDIR=$work/tmp SLURM_CONF=$work/slurm.conf DASK_JOBQUEUE__SLURM__INTERFACE=ib0
if [[ ${1:-} == --keep ]]; then
  keep=${2:?--keep needs a folder}
  shift 2
  mkdir "$keep"
  trap 'cp -r "$work"/*.log "$work"/*" run" "$keep"' EXIT
fi

echo "Making the submit host and two nodes"
hostname login
ip link set lo up
ip link add ib0 type veth peer name nowhere
ip address add 10.77.0.1/24 dev ib0
ip link set ib0 up
ip link set nowhere up
printf '127.0.0.1 localhost\n10.77.1.1 login\n' >"$work/hosts"
for n in 1 2; do
  ip netns add "node$n"
  ip link add "eth$n" type veth peer name "enp${n}s0" netns "node$n"
  ip address add "10.77.$n.1/24" dev "eth$n"
  ip link set "eth$n" up
  ip -n "node$n" address add "10.77.$n.2/24" dev "enp${n}s0"
  ip -n "node$n" link set "enp${n}s0" up
  ip -n "node$n" link set lo up
  echo "10.77.$n.2 node$n" >>"$work/hosts"
done
ip -n node2 route add 10.77.1.1/32 via 10.77.2.1 # to Slurm's controller
mount --bind "$work/hosts" /etc/hosts

echo "Starting Slurm"
cat >"$SLURM_CONF" <<CONF
ClusterName=trial
SlurmctldHost=login
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool-%n
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/%n.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/%n.log
JobCompType=jobcomp/filetxt
JobCompLoc=$work/jobs.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
TreeWidth=100
ReturnToService=2
NodeName=node[1-2] CPUs=2 RealMemory=4096
PartitionName=all Nodes=ALL Default=YES State=UP
CONF
mungekey --create --keyfile "$work/munge.key"
munged --force --key-file "$work/munge.key" --socket "$work/munge.socket" --pid-file "$work/munge.pid" \
  --log-file "$work/munge.log" --seed-file "$work/munge.seed"
slurmctld
for n in 1 2; do
  nsenter --net="/run/netns/node$n" unshare --uts sh -c "hostname node$n && slurmd -N node$n"
done

# wait_for SECONDS WHAT COMMAND...
wait_for() {
  local deadline=$((SECONDS + $1)) what=$2
  shift 2
  until "$@"; do
    ((SECONDS < deadline)) || die "gave up waiting for $what."
    sleep 1
  done
}
nodes_are_idle() { [[ $(sinfo --noheader --states=idle --format=%D) == 2 ]]; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
workers_joined() { (($(cat "$work/slurm run"/log/cluster/*/*.log 2>/dev/null | grep -c "Registered to") >= $1)); }
wait_for 60 "the nodes" nodes_are_idle

echo "Running locally"
options=(--config "$recipe/tests/tiny.yaml" --corpus "$work/demo corpus" "$@")
"$SPKPHON_PYTHON" "$recipe/local/make_demo.py" "$work/demo corpus" \
  --set corpus.demo.speakers=18 --set corpus.demo.tests_per_session=1
"$recipe/run.sh" "${options[@]}" --exp "$work/local run" >"$work/local.log"

echo "Running through Slurm"
"$recipe/run.sh" "${options[@]}" --exp "$work/slurm run" --cmd slurm \
  --set cluster.jobs=2 --set cluster.walltime=00:01:00 &
run=$!
wait_for 90 "two workers" workers_joined 2

echo "Checking that every port of the run refuses a client without the key"
sleep 1
for host in login node1 node2; do
  enter=(nsenter "--net=/run/netns/$host")
  [[ $host != login ]] || enter=(env)
  ports=$("${enter[@]}" ss --no-header --listening --tcp --udp --numeric --processes | awk '!/"slurm/ {print $5}')
  [[ -n $ports ]] || die "nothing listens on $host."
  for port in $ports; do
    answer=$("${enter[@]}" timeout 20 openssl s_client -connect "$port" -ign_eof 2>&1 </dev/null || true)
    [[ $answer == *"alert certificate required"* ]] || die "$host: $port does not ask for a certificate."
    echo "  $host $port: certificate required"
  done
done

# The run is too short to outlast a job, so the jobs' processes are held until their time is up.
echo "Holding the workers until Slurm ends their jobs"
scancel --full --signal=STOP --name=spkphon
wait_for 240 "two more workers" workers_joined 4
wait "$run"
wait_for 60 "the run's jobs to leave the queue" queue_is_empty
grep -o 'JobId=[0-9]*\|JobState=[A-Z]*\|NodeList=[a-z0-9]*' "$work/jobs.log" | paste - - -
grep -q JobState=TIMEOUT "$work/jobs.log" || die "no job reached its walltime."

diff --recursive --brief "$work/local run/scores" "$work/slurm run/scores" || die "the scores differ."
echo "All $(cat "$work/slurm run"/scores/*/*.scores | wc -l) scores equal the local ones."
