"""The replies and their readings here are invented and model-labelled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastslow.answers import Reading, read_choice, read_number

TREES = ["oak", "silver birch", "birch", "a willow"]


@pytest.mark.parametrize(
    ("text", "answer", "confidence"),
    [
        ("Answer: D\nConfidence: 35%", "D", 0.35),
        ("b", "B", None),
        ("[C]", "C", None),
        ("A) oak\nConfidence - 60%", "A", 0.6),
        ("B (85%)", "B", 0.85),
        ("Answer: (b), confidence=0.25", "B", 0.25),
        ("Final Answer - Option C", "C", None),
        ("- **Answer**: *B*\n- **Confidence level**: ~70 %", "B", 0.7),
        ("| Answer | C |\n| Confidence | 40% |", "C", 0.4),
        ("So we get \\(\\boxed{A}\\).", "A", None),
        ("Ｃ", "C", None),
        ("A tall trunk is visible. I'd go with C, about 75% confident.", "C", 0.75),
        ("The answer is a willow.", "D", None),
        ("Answer: A willow", "D", None),
        ("Answer: A because of the acorns", "A", None),
        ("I think it's B.", "B", None),
        ("I believe C is the right answer.", "C", None),
        ("A closer look would help.", None, None),
        ("The leaves point to silver birch.", "B", None),
        ("It is not an oak; it is a willow.", "D", None),
        ("The bark is white, so B.", "B", None),
        ("{'answer': 'B', 'confidence': 0.6}", "B", 0.6),
        ('{"initial_answer": "A", "initial_confidence": 95, "final_answer": "C", "confidence": 55}', "C", 0.55),
        ('{"result": {"choice": "oak", "confidence_score": "8/10"}}', "A", 0.8),
        ('{"answer": "", "reason": "Option B is possible"}', None, None),
        ('{"answer": ["A", "B"]}', None, None),
        ("Answer: B\nWait, those are acorns. The answer is A.", "A", None),
        ("The answer is B. Actually, no: it's D.", "D", None),
        ("I first said A, but I am changing my answer to C. My confidence dropped from 90% to 60%.", "C", 0.6),
        ("Answer: C\nConfidence: 90% -> 65%", "C", 0.65),
        ("Answer: C\nIf the bark were rough, the answer would be A.", "C", None),
        ("Final answer: C\nPrevious answer: A\nPrevious confidence: 99%", "C", None),
        ("Answer: B\nReason: some would say the answer is A.", "B", None),
        ("Option A is wrong. Option B is correct. Option C is too general.", "B", None),
        ("The answer is not A but C.", "C", None),
        ("The answer is B, not C.", "B", None),
        ("<think>Answer: A\nConfidence: 10%</think>C", "C", None),
        ("<think>The answer is A", None, None),
        ("Answer: A\nConfidence: 9 out of 10", "A", 0.9),
        ("Answer: A\nConfidence (1-5): 4", "A", 0.8),
        ("Answer: A\nConfidence: 1.0", "A", 1.0),
        ("Answer: A\nConfidence: High (90%)", "A", 0.9),
        ("Answer: A\nConfidence: I am 80% sure", "A", 0.8),
        ("Answer: A\nConfidence: -5%", "A", None),
        ("Answer: A\nConfidence: 80-90%", "A", None),
        ("Answer: A\nConfidence: 1", "A", None),
        ("Answer: A\nConfidence:\n1. The leaves are lobed.", "A", None),
        ("Oaks make up 30% of the wood.\nAnswer: A", "A", None),
        ("Answer: A or B", None, None),
        ("Answer: B and C", None, None),
        ("Answer: oak or willow", None, None),
        ("Answer: F", None, None),
        ("Answer: N/A", None, None),
        ("Answer: None of the above", None, None),
        ("Answer:\nConfidence: 50%", None, 0.5),
        ("I can't tell whether this is an oak.", None, None),
        ("Is the answer B? Hard to say.", None, None),
        ("(A) oak\n(B) silver birch\n(C) birch\n(D) a willow", None, None),
        ("Answer: <b>C</b>", "C", None),
        ("Answer: A. Actually, B.", "B", None),
        ('{"answer": "A"}\nWait, that is wrong. Final answer: C', "C", None),
        ('{"answer": "B", "confidence": 8', "B", None),
        ("Answer: B\nConfidence (out of 10): 7", "B", 0.7),
        ("My first answer is B, and I see no reason to change it.", "B", None),
        ("An oak is too dark, so the tree is a willow.", "D", None),
        (None, None, None),
    ],
)
def test_choices(text, answer, confidence):
    assert read_choice(text, TREES) == Reading(answer, confidence)


@pytest.mark.parametrize(
    ("choices", "text", "answer"),
    [
        (["jar B", "jar A"], "Jar A is correct.", "B"),
        (["jar B", "jar A"], "The answer is jar B.", "A"),
        (["yes", "no"], "Yes, there is no gap.", "A"),
        (["yes", "no"], "There is no picture here.", None),
        (["5", "15", "1.5"], "The answer is 1.5.", "C"),
        (["red", "cannot be determined"], "Answer: cannot be determined", "B"),
        (["red", "cannot be determined"], "Answer: A\nConfidence: 50%", "A"),
        (["north", "north-east"], "It points north-east.", "B"),
        (["E. coli", "yeast"], "Answer: E. coli", "A"),
        (["the red one", "the blue one"], "Blue.", "B"),
        (["safe", "not safe"], "Answer: not safe", "B"),
    ],
)
def test_options_named_by_their_text(choices, text, answer):
    assert read_choice(text, choices).answer == answer


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("7", 7),
        ("3 bags of 4 make 12.\n#### 1,012", 1012),
        ("It costs $2,500.50 in total.", 2500.5),
        ("\\boxed{-\\dfrac{1}{4}}", -0.25),
        ("Answer: 2 1/2 cups", 2.5),
        ("Answer: 2½", 2.5),
        ("The answer is –8.", -8),
        ("9 - 4 = 5", 5),
        ("The answer is 6 * 7 = 42.", 42),
        ("It covers 50 cm².", 50),
        ("The answer is 1.5 million.", 1_500_000),
        ("Answer: 40%", 40),
        ("**Answer:** 17 (that is, 9 + 8)", 17),
        ("She has 8 left, because 2 were eaten.", 8),
        ("Answer: 10\nActually, the answer is 11.", 11),
        ("The answer is 30, not 32.", 30),
        ('{"steps": 3, "answer": 64}', 64),
        ("It is 12. I am 90% sure.", 12),
        ("<think>5</think>", None),
        ("Maybe 3 or 4.", None),
        ("There are 5 boxes. The total cannot be determined.", None),
        ("1/0", None),
        ("Answer: 1 000 000", 1e6),
        ("So 5 + 7 = 12 apples in 2 baskets.", 12),
        ("The answer is twelve.", 12),
    ],
)
def test_numbers(text, value):
    assert read_number(text) == value


@given(
    st.sampled_from("ABCD"),
    st.integers(0, 100),
    st.sampled_from(["", "\nChanged: yes\nReason: the answer is A. I was 5% sure."]),
)
def test_a_filled_form_is_read_as_it_was_filled(letter, percent, rest):
    assert read_choice(f"Answer: {letter}\nConfidence: {percent}%{rest}", TREES) == Reading(letter, percent / 100)


@given(
    st.lists(
        st.sampled_from(["Answer:", " A", "B", "oak", "\n", "Confidence", "9", "%", "/", "0", "{", '"', "not ", "-"])
        | st.text(max_size=4)
    )
)
def test_any_text_gives_a_valid_reading(pieces):
    reading, number = read_choice("".join(pieces), TREES), read_number("".join(pieces))
    assert reading.answer in (None, *"ABCD")
    assert reading.confidence is None or 0 <= reading.confidence <= 1
    assert number is None or isinstance(number, float)
