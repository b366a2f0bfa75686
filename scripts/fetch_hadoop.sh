#!/usr/bin/env bash
# Fetches Hadoop Streaming and what it needs with Maven, once, and prints the path for --streaming-jar.
# With the argument `minicluster`, fetches instead a whole HDFS and YARN, and prints their folder.
# With `aws VERSION`, does the same for that version of the connector for S3.
set -euo pipefail

kind=${1:-client}
version=${2:-}
if [[ ! $kind/$version =~ ^(client/|minicluster/|aws/[0-9.]+)$ ]]; then
  echo "usage: $0 [minicluster | aws VERSION]" >&2
  exit 2
fi

pom=$(dirname "$0")/hadoop/pom.xml
cache=${XDG_CACHE_HOME:-$HOME/.cache}/foldc
jars=$cache/hadoop-$kind$version-$(cksum <"$pom" | cut -d' ' -f1)

if [[ ! -d $jars ]]; then
  mkdir -p "$cache"
  partial=$(mktemp -d "$jars.XXXXXX")
  trap 'rm -rf "$partial"' EXIT
  mvn --batch-mode --quiet --file "$pom" --activate-profiles "$kind" ${version:+"-Dhadoop.version=$version"} \
    dependency:copy-dependencies -DoutputDirectory="$partial" >&2
  # Another run may have finished first.
  [[ -d $jars ]] || mv "$partial" "$jars"
fi
if [[ $kind == client ]]; then ls "$jars"/hadoop-streaming-*.jar; else echo "$jars"; fi
