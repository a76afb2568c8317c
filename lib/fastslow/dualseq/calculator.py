"""Exact arithmetic on text that a model wrote. The text is parsed, and never run."""

import ast
import operator
import re
from fractions import Fraction

MAX_CHARACTERS = 200
MAX_BITS = 332  # of any number on the way: about 100 digits. With the limit on characters, this also bounds the time
OPERATIONS = {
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
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in OPERATIONS:
            a, b = _value(left, text), _value(right, text)
            if isinstance(sign, ast.Pow) and (b.denominator != 1 or abs(b) * max(1, _bits(a) - 1) > MAX_BITS):
                raise ValueError(f"A power must be whole, and its value must fit in {MAX_BITS} bits.")
            result = OPERATIONS[type(sign)](a, b)
        case _:
            raise ValueError(f"{text!r} is not arithmetic.")
    if _bits(result) > MAX_BITS:
        raise ValueError(f"A number is over the limit of {MAX_BITS} bits.")
    return result


def calculate(expression: str) -> Fraction:
    """The value of numbers joined by + - * / ** and brackets. Anything else is a ValueError."""
    if len(expression) > MAX_CHARACTERS:
        raise ValueError(f"The expression is over the limit of {MAX_CHARACTERS} characters.")
    text = expression.strip().translate(str.maketrans("×÷−", "*/-"))
    if not re.fullmatch(r"[-+*/(). 0-9]+", text):
        raise ValueError(f"{text!r} is not arithmetic.")
    try:
        return _value(ast.parse(text, mode="eval").body, text)
    except SyntaxError:
        raise ValueError(f"{text!r} is not arithmetic.") from None
    except ZeroDivisionError:
        raise ValueError(f"{text!r} divides by zero.") from None
