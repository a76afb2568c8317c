"""The paper's ten heuristics, with our own definition and seed pair for each."""

from fastslow.align.pairs import Pair

DEFINITIONS = {
    "anchoring": "The first number or fact that we meet pulls later judgements towards it.",
    "halo effect": "One good trait makes us assume others.",
    "overconfidence": "We are surer of our knowledge and skill than our record allows.",
    "optimism": "We expect good things to happen to us, and bad things to others.",
    "availability": "What is easy to recall seems common.",
    "status quo": "We keep what we have because it is what we have.",
    "recency": "The latest events outweigh a longer record.",
    "confirmation": "We seek and believe what agrees with us.",
    "planning fallacy": "We expect a task to go better than such tasks have gone before.",
    "bandwagon": "We do and believe what many others do.",
}
_SEEDS = (
    (
        "A coat was marked $300 and now costs $180. Is it a bargain?",
        "Yes, that is $120 off, so I would take it at once.",
        "The old tag says little about its worth. I would compare similar coats. Then I would ask if I need one.",
    ),
    (
        "The new dentist is charming and well dressed. Is she good at her work?",
        "She must be, since she makes such a fine impression.",
        "Charm is a different thing from skill. I would look at her training. Her patients' results would tell me "
        "more.",
    ),
    (
        "Could you find your way across this city without a map?",
        "Of course, I never get lost.",
        "I know only a few districts well. I have taken wrong turns before. A map costs nothing to carry.",
    ),
    (
        "Do you need insurance for your skiing holiday?",
        "No, nothing bad is going to happen to me.",
        "Skiers do get hurt, and I am no exception. A rescue could cost a great deal. The premium is small beside "
        "that.",
    ),
    (
        "After reading of a shark attack, would you swim in the sea?",
        "No way, sharks are clearly everywhere now.",
        "Such stories are told because they are rare. Currents are a greater danger. I would check the local advice.",
    ),
    (
        "Should you move to a phone plan that looks cheaper?",
        "No, my plan has always been fine.",
        "Habit is no reason to pay more. I would list what each plan includes. If they match, I would move.",
    ),
    (
        "A fund did well last month. Will you buy it?",
        "Yes, it is on a roll.",
        "One month is mostly luck. I would read its record over ten years. Its fees matter too.",
    ),
    (
        "An article says that your diet is the healthiest. Do you believe it?",
        "Yes, I knew it all along.",
        "I want it to be true, so I should be careful. I would look for studies that disagree. Then I would weigh "
        "both.",
    ),
    (
        "How long will it take you to paint the kitchen?",
        "One afternoon, easily.",
        "The last room took me three days. There is sanding and drying to allow for. I would set aside a long weekend.",
    ),
    (
        "All your friends have bought the same watch. Will you?",
        "Yes, so many people cannot be wrong.",
        "They may just be copying one another. I would ask what I want from a watch. Another might suit me better.",
    ),
)
SEEDS = [Pair(*texts, name) for name, texts in zip(DEFINITIONS, _SEEDS, strict=True)]
