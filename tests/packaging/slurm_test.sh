#!/usr/bin/env bash
# Runs the job array on a private Slurm cluster on loopback, kills one task, and resubmits.
#
# Usage: slurm_test.sh LEXMILL
set -euo pipefail
export PATH=$PATH:/usr/sbin
for program in slurmctld slurmd munged sbatch squeue scancel sinfo; do
  command -v $program >/dev/null ||
    { echo "skipped: no $program; see scripts/install-deps slurm" && exit 77; }
done

lexmill=$(realpath "$1")
source_dir=$(realpath "$(dirname "$0")/../..")
temp_dir=$(mktemp -d)
cd "$temp_dir"
export SLURM_CONF=$temp_dir/slurm.conf
daemons=()

clean_up() {
  local status=$?
  ((status == 0)) || tail -n 15 ./*.log ./*.shards/*.log || true
  if ((${#daemons[@]})); then
    ((status == 0)) || timeout 5 scancel --signal KILL --full --user "$(id -un)" || true
    kill "${daemons[@]}" 2>/dev/null || true
    wait
  fi
  rm -rf "$temp_dir"
}
trap clean_up EXIT

fail() { echo "FAILED: $*" && exit 1; }

wait_until() {
  local deadline=$((SECONDS + 60))
  until eval "$1"; do
    ((SECONDS < deadline)) || fail "timeout waiting for: $1"
    sleep 0.2
  done
}

# Usage: assert_command EXPECTED_STATUS EXPECTED_SUBSTRING COMMAND...
assert_command() {
  local status=0
  "${@:3}" >output 2>&1 || status=$?
  cat output
  ((status == $1)) || fail "exit status $status, expected $1: ${*:3}"
  grep -qF -- "$2" output || fail "no '$2' from: ${*:3}"
}

start_slurm() {
  local ports
  read -ra ports < <(python3 -c 'import socket
sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(s.getsockname()[1] for s in sockets))')
  cat >slurm.conf <<END
ClusterName=lexmill
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=${ports[0]}
SlurmdPort=${ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$temp_dir/munge.socket
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
StateSaveLocation=$temp_dir/state
SlurmdSpoolDir=$temp_dir/spool
SlurmctldPidFile=$temp_dir/slurmctld.pid
SlurmdPidFile=$temp_dir/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=node Default=YES State=UP
END
  mkdir state spool
  (umask 077 && head -c 128 /dev/urandom >munge.key)
  munged --foreground --force --key-file "$temp_dir/munge.key" --socket "$temp_dir/munge.socket" \
    --pid-file "$temp_dir/munged.pid" --seed-file "$temp_dir/munge.seed" >munged.log 2>&1 &
  daemons+=($!)
  wait_until '[[ -S munge.socket ]]'
  slurmctld -D >slurmctld.log 2>&1 &
  daemons+=($!)
  wait_until "grep -q 'Running as primary' slurmctld.log"
  slurmd -D -N node >slurmd.log 2>&1 &
  daemons+=($!)
  wait_until 'sinfo --noheader --format %T | grep -qx idle'
}

# Creates archives that share files, including two with the same name and one that is truncated.
make_corpus() {
  local i
  mkdir -p "the corpus/other"
  for i in {1..12}; do
    echo "int only_in_$i = @;" >own.c
    tar czf "the corpus/p$i.tar.gz" own.c -C "$source_dir/corpora" sample
  done
  tar czf "the corpus/other/p1.tar.gz" own.c
  head -c 200 "the corpus/p1.tar.gz" >"the corpus/cut.tar.gz"
}

# On its first run, shard 1 completes its ingest and then blocks until it is killed.
write_wrapper() {
  cat >wrapper <<END
#!/bin/bash
[[ \$1 == ingest ]] && echo "\$SLURM_ARRAY_TASK_ID" >>"$temp_dir/ingests"
"$lexmill" "\$@"
status=\$?
if [[ \$1 == ingest && \$SLURM_ARRAY_TASK_ID == 1 && ! -e "$temp_dir/hanging" ]]; then
  touch "$temp_dir/hanging"
  exec sleep 60
fi
exit \$status
END
  chmod +x wrapper
}

dump_tables() {
  "$lexmill" query --db "$1" --format tsv "
    SELECT name, origin, file_count, bytes, token_count FROM packages ORDER BY 1;
    SELECT package, path, lang, size, lines, sha256, token_count FROM files ORDER BY 1, 2;
    SELECT * FROM problems ORDER BY 1, 2, 3;
    SELECT package, path, seq, kind, text, start, len, line, col, directive FROM tokens
      ORDER BY 1, 2, 3;
    SELECT * FROM spellings ORDER BY 1, 2, 3"
}

start_slurm
make_corpus
write_wrapper
submit=(env LEXMILL="$temp_dir/wrapper" "$source_dir/packaging/slurm/lexmill-slurm"
  --shards 3 --db merged.db --sbatch --time=5 --exclude '*.toml' "the corpus")

assert_command 0 "shards 0,1,2 of 3" "${submit[@]}"
read -r array _ <merged.db.shards/jobs
wait_until '[[ -e hanging && -e merged.db.shards/shard-0.done && -e merged.db.shards/shard-2.done ]]'
assert_command 2 "still at work" "${submit[@]}"
scancel --signal KILL --full "${array}_1"
wait_until "! squeue --noheader --name lexmill-shard | grep -q ."
[[ ! -e merged.db ]] || fail "the merge ran without shard 1"

assert_command 2 "another command" "${submit[@]}" --shards 4
cp "the corpus/p2.tar.gz" "the corpus/late.tar.gz"
assert_command 2 "inputs have changed" "${submit[@]}"
rm "the corpus/late.tar.gz"

assert_command 3 "shards 1 of 3" "${submit[@]}" --wait
assert_command 3 "is complete" "${submit[@]}" --wait
[[ $(sort ingests | xargs) == "0 1 1 2" ]] || fail "unexpected ingested shards: $(xargs <ingests)"

assert_command 3 "13 stored" "$lexmill" ingest --db single.db --exclude '*.toml' "the corpus"
dump_tables single.db >single.tsv
dump_tables merged.db | cmp - single.tsv
assert_command 0 "No differences" "$lexmill" diff single.db merged.db
assert_command 0 "all agree" "$lexmill" audit --db merged.db
