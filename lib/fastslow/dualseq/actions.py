"""The built-in actions, and the calculator that one calls. An action's docstring defines it, and the book prints it."""

import ast
import operator
import re
from fractions import Fraction

from fastslow.dualseq.semantics import ACTIONS, END, EOS, RMV_R, RMV_S, RMV_T, Sequences, action

LEFT, RIGHT, DELETE = "<LEFT>", "<RIGHT>", "<DELETE>"
COPY, PASTE, SEARCH, SUBSTITUTE = "<COPY>", "<PASTE>", "<SEARCH>", "<SUBSTITUTE>"
ALTER, COMMENT, HIGHLIGHT, ASK, BACK = "<ALTER>", "<COMMENT>", "<HIGHLIGHT>", "<ASK>", "<BACK>"
PYTHON, PAUSE, LEARN, DECLINE = "<PYTHON>", "<PAUSE>", "<LEARN>", "<DECLINE>"
CANNOT_SOLVE = "I cannot solve this"  # one token


@action(RMV_T)
def remove_tokens(sequences: Sequences) -> None:
    """Removes the two tokens before the cursor."""
    sequences.cut(len(sequences.stack) - sequences.removed_tokens)


@action(RMV_S)
def remove_sentence(sequences: Sequences) -> None:
    """Removes the sentence before the cursor, finished or not."""
    sequences.cut(sequences.sentence_start())


@action(RMV_R)
def remove_response(sequences: Sequences) -> None:
    """Removes the whole response so far."""
    sequences.cut(0)
    sequences.ahead = []


@action(DECLINE)
def decline(sequences: Sequences) -> str:
    """Replaces the response with "I cannot solve this", and ends it."""
    remove_response(sequences)
    sequences.reply = [END]
    return CANNOT_SOLVE


@action(LEFT)
def left(sequences: Sequences) -> None:
    """Moves the cursor back over one token. New tokens are written at the cursor."""
    sequences.ahead += sequences.cut(len(sequences.stack) - 1)


@action(RIGHT)
def right(sequences: Sequences) -> str | None:
    """Moves the cursor on over one token, which the model reads again in its new context."""
    return sequences.ahead.pop() if sequences.ahead else None


@action(DELETE)
def delete(sequences: Sequences) -> None:
    """Removes the token before the cursor."""
    sequences.cut(len(sequences.stack) - 1)


def _before_cursor(sequences: Sequences) -> list[str]:
    return [sequences.shown[time] for time in sequences.stack[sequences.floor :]]


@action(COPY)
def copy(sequences: Sequences) -> None:
    """Puts the whole response on a clipboard, which later turns can use."""
    response = _before_cursor(sequences) + sequences.ahead[::-1]
    sequences.clipboard = [token for token in response if token not in ACTIONS]


@action(PASTE)
def paste(sequences: Sequences) -> None:
    """Writes the clipboard at the cursor. Its tokens come next, as a tool's reply does."""
    sequences.reply = list(sequences.clipboard)


@action(SEARCH)
def search(sequences: Sequences) -> None:
    """Takes the token before the cursor, and moves the cursor back to just after the nearest one like it, if any."""
    sought = sequences.cut(len(sequences.stack) - 1)
    places = [place for place, token in enumerate(_before_cursor(sequences)) if [token] == sought]
    if places:
        sequences.ahead += sequences.cut(sequences.floor + places[-1] + 1)[::-1]


@action(SUBSTITUTE)
def substitute(sequences: Sequences) -> None:
    """Takes the two tokens before the cursor, and turns each of the first in the response into the second."""
    pair = sequences.cut(len(sequences.stack) - 2)
    if len(pair) < 2:
        return
    (old, new), text = pair, _before_cursor(sequences)
    if old in text:  # the states from there on are stale, so the cursor goes back
        sequences.ahead += sequences.cut(sequences.floor + text.index(old))[::-1]
    sequences.ahead = [new if token == old else token for token in sequences.ahead]


@action(ALTER)
def alter(sequences: Sequences) -> None:
    """Switches between writing to both sequences and writing to T alone."""
    sequences.silent = not sequences.silent


@action(COMMENT)
def comment(sequences: Sequences) -> None:
    """Sends what follows to T alone, up to and including the next <EOS>."""
    sequences.commenting = True


@action(HIGHLIGHT)
def highlight(_: Sequences) -> str:
    """Leaves a mark in S that the model can attend to and the user does not see. It is removed like any token."""
    return HIGHLIGHT


@action(ASK)
def open_question(sequences: Sequences) -> None:
    """Opens a simpler question. Until it is closed, no action reaches the text around it."""
    sequences.outer.append((sequences.floor, sequences.ahead))
    sequences.floor, sequences.ahead = len(sequences.stack), []


@action(BACK)
def back(sequences: Sequences) -> None:
    """Closes the innermost question, and removes it and its working from S. Its answer stays in T."""
    if sequences.outer:
        sequences.close_question()


@action(PAUSE)
def pause(_: Sequences) -> None:
    """Changes nothing in S, and gives the model one more step of computation."""


@action(PYTHON)
def python(sequences: Sequences) -> None:
    """Calculates the sentence before the cursor, up to its "=". The value, or "?", comes next, a character a token."""
    sentence = [sequences.shown[time] for time in sequences.stack[sequences.sentence_start() :]]
    try:
        sequences.reply = list(str(calculate("".join(sentence).removesuffix(EOS).partition("=")[0])))
    except ValueError:
        sequences.reply = ["?"]


@action(LEARN)
def learn(_: Sequences) -> None:
    """Asks for a gradient step on the dialogue so far. It is taken on a copy, and only if learning is on."""


# The calculator does exact arithmetic on text that a model wrote. The text is parsed, and never run.
LONGEST_EXPRESSION = 200
MAX_BITS = 332  # of any number on the way: about 100 digits. With the limit on characters, this also bounds the time
_OPERATIONS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


def _bits(number: Fraction) -> int:
    return max(abs(number.numerator), number.denominator).bit_length()


def _value(node: ast.expr, text: str) -> Fraction:
    match node:
        case ast.Constant(value=int() | float()):
            result = Fraction(text[node.col_offset : node.end_col_offset])  # as written: 0.1 is a tenth
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            result = -_value(operand, text)
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATIONS:
            a, b = _value(left, text), _value(right, text)
            if isinstance(sign, ast.Pow) and (b.denominator != 1 or abs(b) * max(1, _bits(a) - 1) > MAX_BITS):
                raise ValueError(f"A power must be whole, and its value must fit in {MAX_BITS} bits.")
            result = _OPERATIONS[type(sign)](a, b)
        case _:
            raise ValueError(f"{text!r} is not arithmetic.")
    if _bits(result) > MAX_BITS:
        raise ValueError(f"A number is over the limit of {MAX_BITS} bits.")
    return result


def calculate(expression: str) -> Fraction:
    """The value of numbers joined by + - * / ** and brackets. Anything else is a ValueError."""
    if len(expression) > LONGEST_EXPRESSION:
        raise ValueError(f"The expression is over the limit of {LONGEST_EXPRESSION} characters.")
    text = expression.strip().translate(str.maketrans("×÷−", "*/-"))
    if not re.fullmatch(r"[-+*/(). 0-9]+", text):
        raise ValueError(f"{text!r} is not arithmetic.")
    try:
        return _value(ast.parse(text, mode="eval").body, text)
    except SyntaxError:
        raise ValueError(f"{text!r} is not arithmetic.") from None
    except ZeroDivisionError:
        raise ValueError(f"{text!r} divides by zero.") from None
