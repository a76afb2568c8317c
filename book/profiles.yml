published:
  about: Building from the stored results. Only what is missing from them is computed.

quick:
  about: Running every experiment from nothing, on a few generated questions. This downloads 1.8 GB of models.
  store: own
  store_by_chapter: {thinking: all, stopping: all}  # no model that is small enough for this profile can think
  jobs: 1
  parameters:
    dualvis: {model: HuggingFaceTB/SmolVLM-256M-Instruct, data: generated, n: 36}
    replication: {data: generated, n: 36, controls_n: 18}
    confidence: {data: generated, n: 36, validation_n: 27}
    selective: {data: generated, n: 36, validation_n: 27}
    dataset: {model: HuggingFaceTB/SmolLM2-135M-Instruct, n: 10}
    aligning:
      {data: generated, unadjusted: "", pairs: 32, held_out: 8, questions: generated, n: 12, max_tokens: [32, 8],
       judge_model: HuggingFaceTB/SmolLM2-135M-Instruct, judged: 4}
    spectrum:
      {warm_up: {n: 320, rate: 0.003}, pairs: 32, dpo_mixtures: 3, simpo_mixtures: 2, seeds: 1, n: 20, router_n: 20,
       validation_n: 20}
    sequences: {data: generated, rounds: 6}
    comparison: {data: generated, seeds: 2, rounds: 1, batch: 512, width: 32, n: 20}
    pretrained: {steps: 12, batch: 2, n: 8, seeds: 1}
    rewards:
      {data: generated, rounds: 6, n: 40, seeds: 2, imitation: {rounds: 3, puzzles: 32}, transfer: {rounds: 1, n: 40},
       preference: {rounds: 1, puzzles: 16, samples: 4}}
    actions: {seeds: 2, rounds: 2, n: 200, dialogue_seeds: 2, dialogue_rounds: 1, requests: 28}

paper:
  about: >-
    Running the papers' own settings. DualVis runs on GPT-4o through OpenRouter, which needs OPENROUTER_API_KEY and
    downloads ScienceQA. It makes 980 calls. At about 1,000 input and 100 output tokens each, and $2.50 and $10 a million,
    that is roughly $3.50. It stops at $5. Alignment runs on Llama 3 8B, judged by Phi-4, which needs HF_TOKEN with access
    to Llama, 45 GB of downloads and a GPU with 80 GB. Expect days: the paper spent 800 GPU-hours on all its models.
  needs: [OPENROUTER_API_KEY, HF_TOKEN]
  jobs: 1
  parameters:
    dualvis: {model: openai/gpt-4o, base_url: "https://openrouter.ai/api/v1", options: {max_cost: 5}}
    aligning:
      model: meta-llama/Meta-Llama-3-8B-Instruct
      pairs: 1599
      # For mistralai/Mistral-7B-Instruct-v0.3: DPO at 5.0e-7 with beta 0.001, and SimPO at 5.0e-7 with gamma 0.25.
      dpo: {rate: 7.0e-7, beta: 0.01, epochs: 5, batch: 4}
      simpo: {rate: 1.0e-6, beta: 2.5, gamma: 1.375, epochs: 5, batch: 4}
      n: 2290
      max_tokens: [1024, 64]
      judge_model: microsoft/phi-4
      judged: 200
    spectrum: {model: meta-llama/Meta-Llama-3-8B-Instruct, warm_up: {n: 2800, rate: 0.0003}}
