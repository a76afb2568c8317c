# The cases of sweep.py. Each chapter has `small` settings, one of the `changes` to them at a time, and `further` cases.
# sweep.py fills in $folder, $url, $other_url, and the tiny models $tiny and $other.
# Other paths start at the repository's root, so run it from there.

statistics:
  small: {studies: 50}
  changes: {n: 2, accuracy: 0.5, changed: 0.3, effect: 0.08, margin: 0.2, studies: 10, seed: 1}
  further: [{n: 1}, {accuracy: 1.0}]

reanalysis:
  small: {}
  changes: {bins: 1, cutoff: 0.0, margin: 0.5}
  further: [{cutoff: 1.0}]

dualvis:
  small: {data: $folder/sums.csv, n: 30, base_url: $url, model: one}
  changes:
    {data: $folder/more.csv, n: 1, temperature: 0.0, seed: 1, options: {max_cost: 5}, base_url: $other_url, model: right,
     bins: 1, cutoff: 0.0, margin: 0.5}
  further: [{model: HuggingFaceTB/SmolVLM-256M-Instruct, base_url: null, data: generated, n: 1}]

replication:
  small: {data: $folder/sums.csv, n: 30, base_url: $url, models: [one, two]}
  changes:
    {data: $folder/more.csv, n: 1, temperature: 0.0, seed: 1, options: {max_cost: 5}, base_url: $other_url, models: [
       right], controls_n: 1, tiled_n: 0, bins: 1, margin: 0.5, counterbalanced_n: 1}

confidence:
  small:
    {data: $folder/sums.csv, n: 30, base_url: $url, models: [one, two], validation_data: $folder/more.csv, validation_n: 30}
  changes:
    {data: generated, n: 1, temperature: 0.0, seed: 1, options: {max_cost: 5}, base_url: $other_url, models: [right],
     validation_data: null, validation_n: 1, bins: 1}

selective:
  small:
    {data: $folder/sums.csv, n: 30, base_url: $url, models: [one, two], validation_data: $folder/more.csv, validation_n: 30}
  changes:
    {data: generated, n: 1, temperature: 0.0, seed: 1, options: {max_cost: 5}, base_url: $other_url, models: [right],
     validation_data: null, validation_n: 1, cutoff: 0.0, margin: 0.5}

dataset:
  small: {model: $tiny, n: 2}
  changes:
    {model: $other, base_url: $url, options: {precision: float32}, n: 1, temperature: 0.0, seed: 1, own_pairs: $folder/pairs.csv,
     export_to: $folder/exported, margin: 0.5}
  further: [{own_pairs: tests/preferences.jsonl, chosen: system2}, {own_pairs: tests/preferences.jsonl}]

released:
  small: {}
  changes: {rule: first, margin: 0.5}
  further: [{rule: ours}]

aligning:
  small:
    {model: $tiny, data: $folder/pairs.csv, unadjusted: '', pairs: 8, held_out: 3, questions: generated, n: 3, max_tokens: [
       8, 4], judge_model: $tiny, judged: 2}
  changes:
    {dpo: {rate: 0.01, beta: 1}, simpo: {rate: 0.01, beta: 1, gamma: 0}, model: $other, data: generated, unadjusted: $folder/pairs.csv,
     pairs: 1, held_out: 1, questions: benchmarks, n: 1, max_tokens: [1, 1], judge_model: $other, judge_url: $url, judged: 1,
     margin: 0.5, judge_options: {precision: float32}}
  further:
    [{data: tests/preferences.jsonl, chosen: system2}, {data: tests/preferences.jsonl},
     {data: tests/preferences.jsonl, chosen: system1, unadjusted: released-unadjusted}]

spectrum:
  small:
    {model: $tiny, warm_up: {n: 8, rate: 0.003}, pairs: 8, dpo_mixtures: 2, simpo_mixtures: 2, seeds: 1, n: 4, router_n: 4,
     validation_n: 4}
  changes:
    {dpo: {rate: 0.01, beta: 1}, simpo: {rate: 0.01, beta: 1, gamma: 0}, model: $other, warm_up: {n: 1}, pairs: 1, dpo_mixtures: 3,
     simpo_mixtures: 3, seeds: 2, n: 1, router_n: 1, validation_n: 1, prefix: 1, w: 1.0, question: '<b>$1$ `x` {ref}`y`'}

sequences:
  small: {rounds: 1, data: generated}
  changes:
    {puzzles: [1 1 1 1], budget: 1, temperature: 0.0, seed: 1, architecture: s_only, rounds: 2, data: ranked}

comparison:
  small: {data: generated, seeds: 2, rounds: 1, batch: 256, width: 32, n: 1}
  changes: {margin: 0.5, seeds: 1, rounds: 2, batch: 300, width: 64, n: 3, split: validation, data: ranked}

pretrained:
  small: {model: $tiny, steps: 2, batch: 2, n: 3, seeds: 1}
  changes:
    {problem: <RMV-S> $1$ <b>, n: 1, split: validation, margin: 0.5, model: $other, steps: 1, batch: 1, rate: 0.1, rank: 1,
     seeds: 2}

rewards:
  small:
    {n: 8, seeds: 2, imitation: {rounds: 1, puzzles: 4}, preference: {rounds: 1, puzzles: 4}, transfer: {rounds: 1, n: 4}}
  changes:
    {n: 1, split: validation, seeds: 3, rewards: {wrong: -5.0}, betas: {ipo: 0.1}, rounds: 1, imitation: {rounds: 2, puzzles: 1},
     preference: {rounds: 1, puzzles: 1}, transfer: {rounds: 1, n: 1}}
  further: [{data: generated, rounds: 1}]

actions:
  small: {seeds: 2, rounds: 1, n: 160, dialogue_seeds: 2, dialogue_rounds: 1, requests: 28}
  changes:
    {products: [1 x 99999], history_of: Makefile, questions: 1, margin: 0.5, seeds: 3, rounds: 2, pauses: 1, n: 1, split: validation,
     dialogue: a b; after a, dialogue_seeds: 3, dialogue_rounds: 8, requests: 14}

thinking:
  small: {data: $folder/sums.csv, n: 12, base_url: $url, model: one, options: {server: vllm, logprobs: true}}
  changes:
    {model: right, data: $folder/more.csv, split: validation, n: 1, strategies: ["vote:3", "vote:5", check], budgets: [],
     unanswerable: 3, commonsense: 3,
     base_url: $other_url, openvino: false, temperature: 0.0, top_p: 1.0, seed: 1, options: {prices: [1, 2]}, margin: 0.5}
  further: [{strategies: []}, {model: $tiny, base_url: null, openvino: false, options: {}}]

stopping:
  small:
    {validation_data: $folder/sums.csv, validation_n: 12, base_url: $url, model: one, options: {server: vllm, logprobs: true}}
  changes:
    {model: right, validation_data: $folder/more.csv, validation_n: 1, data: $folder/more.csv, n: 1, allowance: 0.0,
     base_url: $other_url, openvino: false, temperature: 0.0, top_p: 1.0, seed: 1, options: {}, margin: 0.5}
  further: [{data: $folder/more.csv, n: 1}]
