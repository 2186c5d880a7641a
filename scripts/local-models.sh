#!/usr/bin/env bash
# Sets up the real servers that tests and benchmarks use, under the folder given:
#   bin/ollama, bin/llama-server   CPU builds from conda-forge
#   store/                         Ollama's models: smol:f16, smol:q8, smol:q4 and smol:think
#   gguf/{f16,q8,q4}.gguf          the same weights, for llama-server
# The model is HuggingFaceTB/SmolLM2-135M-Instruct (Apache-2.0). Needs micromamba and curl.
set -euo pipefail

mkdir -p "${1:?usage: local-models.sh FOLDER}"/{bin,home,store,weights,gguf}
cd "$1"
[ -e gguf/q4.gguf ] && exit

# Their ggml libraries clash, so each has an environment of its own.
micromamba create -q -y -p "$PWD/ollama" -c conda-forge 'ollama=0.24.0=cpu*'
micromamba create -q -y -p "$PWD/llamacpp" -c conda-forge 'llama.cpp=9222=cpu*'
ln -sf "$PWD/ollama/bin/ollama" "$PWD/llamacpp/bin/llama-server" bin/

hub=${HF_ENDPOINT:-https://huggingface.co}/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main
for name in {config,generation_config,tokenizer,tokenizer_config,special_tokens_map}.json \
  model.safetensors; do
  curl --fail --silent --show-error --location --retry 3 --output "weights/$name" "$hub/$name"
done

port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
export HOME=$PWD/home OLLAMA_MODELS=$PWD/store OLLAMA_HOST=127.0.0.1:$port OLLAMA_NO_CLOUD=1
bin/ollama serve >setup.log 2>&1 &
trap "kill $!" EXIT
curl --silent --noproxy '*' --retry 60 --retry-delay 1 --retry-connrefused \
  --output /dev/null "$OLLAMA_HOST/api/version"

# create TAG BEFORE_EACH_MESSAGE AFTER_THE_PROMPT [OPTION...]
create() {
  printf '%s\n' "FROM $PWD/weights" 'PARAMETER num_thread 1' 'PARAMETER stop <|im_end|>' \
    'TEMPLATE """{{- range .Messages }}<|im_start|>{{ .Role }}' "$2{{ .Content }}<|im_end|>" \
    '{{ end }}<|im_start|>assistant' "$3\"\"\"" >Modelfile
  bin/ollama create "smol:$1" --file Modelfile "${@:4}" >>setup.log 2>&1
}
create f16 '' ''
create q8 '' '' --quantize q8_0
create q4 '' '' --quantize q4_K_M
create think '{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}' \
  '{{ if or .Think (not .IsThinkSet) }}<think>{{ end }}'

for build in f16 q8 q4; do
  ln -sf "$(bin/ollama show --modelfile "smol:$build" | sed -n 's/^FROM //p')" "gguf/$build.gguf"
done
