#!/bin/sh
# Installs the runners that record.py runs into the folder TOOLS. For Debian 12, as root, with
# Node.js and micromamba:  sh install.sh TOOLS
set -eu
mkdir -p "$1/js"
cd "$1"
python3 -m venv py
py/bin/pip install pytest pytest-xdist pytest-cov pytest-sugar nose2 tox nox django ruff
npm install --prefix js jest vitest@3 mocha ava@6 jasmine tape bun @playwright/test turbo pnpm@9
apt-get install -y --no-install-recommends iproute2 make cmake g++ maven gotestsum phpunit \
    ruby-rspec ruby-minitest ruby-test-unit rake elixir erlang-dev \
    libgtest-dev catch2 doctest-dev libboost-test-dev \
    junit4 junit5 testng libsurefire-java libmaven-compiler-plugin-java libmaven-resources-plugin-java
for name in go rust cargo-nextest deno nodejs mise just gradle dotnet-sdk; do
    micromamba create -y -p "$PWD/c-$name" -c conda-forge "$name"
done
