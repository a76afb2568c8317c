published:
  about: Building from the stored results. Only what is missing from them is computed.

quick:
  about: Running every experiment from nothing, on a few generated questions. This downloads 1.5 GB of models.
  store: own
  jobs: 1
  parameters:
    dualvis: {model: HuggingFaceTB/SmolVLM-256M-Instruct, data: generated, n: 36}
    replication: {data: generated, n: 36, controls_n: 18}
    confidence: {data: generated, n: 36, validation_n: 27}
    selective: {data: generated, n: 36, validation_n: 27}
    sequences: {data: generated, rounds: 12}

paper:
  about: >-
    Running DualVis on GPT-4o through OpenRouter, as the paper did. This needs OPENROUTER_API_KEY and downloads
    ScienceQA. It makes 980 calls. At about 1,000 input and 100 output tokens each, and $2.50 and $10 a million, that is
    roughly $3.50. It stops at $5.
  needs: [OPENROUTER_API_KEY]
  parameters:
    dualvis: {model: openai/gpt-4o, base_url: "https://openrouter.ai/api/v1", options: {max_cost: 5}}
