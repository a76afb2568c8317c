"""The built-in actions. Each docstring is the action's definition, and the book prints it."""

from fastslow.dualseq.calculator import calculate
from fastslow.dualseq.semantics import END, EOS, RMV_R, RMV_S, RMV_T, Sequences, action

LEFT, RIGHT, DELETE = "<LEFT>", "<RIGHT>", "<DELETE>"
ALTER, COMMENT, HIGHLIGHT, ASK, BACK = "<ALTER>", "<COMMENT>", "<HIGHLIGHT>", "<ASK>", "<BACK>"
PYTHON, PAUSE, LEARN, DECLINE = "<PYTHON>", "<PAUSE>", "<LEARN>", "<DECLINE>"
REFUSAL = "I cannot solve this"  # one token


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
    return REFUSAL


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
def ask(sequences: Sequences) -> None:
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
