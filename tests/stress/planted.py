#!/usr/bin/env python
"""Plants a fault of each kind in a right result, for the differential tester to find."""

import unittest
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
import numpy_reference
from differ import gaps
from examination import against_mxnet, compare_calls, first_difference
from mxnet_differences import is_comparable
from programs import Call
from vocabulary import evaluate


def call_of(row, values, dtype="float32", is_differentiated=False):
    """A call on one operand, with ndweave's results."""
    operands = {"v0": (np.array(values, "float32"), dtype, "default")}
    expression = f"differentiate(nd.{row}, v0)" if is_differentiated else f"nd.{row}(v0)"
    results = evaluate(expression, operands)
    return Call(row, {}, expression, operands, ["v0"], [], is_differentiated, results, results)


def with_fault(call, change):
    """The call with its last result changed, in every layout alike."""
    *others, (values, dtype, stype) = call.results
    results = [*others, (change(values), dtype, stype)]
    return replace(call, results=results, plain_results=results)


def objections(call):
    """The references that disagree with the call."""
    program = SimpleNamespace(calls=[call])
    return [reference for _, reference, _ in compare_calls(program, None, Counter())]


class Planted(unittest.TestCase):
    def assert_caught(self, call, change):
        self.assertEqual(objections(call), [])
        self.assertEqual(objections(with_fault(call, change)), ["NumPy"])

    def test_a_gradient_that_is_not_finite(self):
        call = call_of("tanh", [0.5, 1], is_differentiated=True)
        self.assertIsNone(against_mxnet(call, call.results))
        for value in (np.nan, np.inf):
            faulty = with_fault(call, lambda x, value=value: np.full_like(x, value))
            self.assertIn("in result 1", against_mxnet(faulty, call.results))

    def test_a_zero_of_the_wrong_sign(self):
        call = call_of("negative", [0, 1])
        self.assert_caught(call, lambda x: x + 0)
        self.assertEqual(
            first_difference(with_fault(call, lambda x: x + 0).results, call.results), 0
        )

    def test_bfloat16_that_is_off_by_three_in_a_hundred(self):
        for row in ("exp", "sum"):
            self.assert_caught(call_of(row, [1, 2], "bfloat16"), lambda x: x * np.float32(1.03))

    def test_a_wrong_result_from_large_values(self):
        call = call_of("sum", [1e3, 1e9, 1e12])
        self.assert_caught(call, lambda x: x * np.float32(1.001))
        self.assertTrue(is_comparable(call))

    def test_an_infinity_that_is_lost(self):
        self.assert_caught(call_of("sum", [1, np.inf]), np.nan_to_num)

    def test_a_reference_that_is_broken(self):
        with mock.patch.dict(numpy_reference.BY_ROW, exp=lambda: None):
            self.assertEqual(objections(call_of("exp", [1])), ["NumPy"])

    def test_a_reference_that_answers_too_seldom(self):
        totals = Counter(calls=1000, NumPy=700, MXNet=3)
        [gap] = gaps(totals, {}, ["NumPy", "MXNet"], is_long=False)
        self.assertIn("Only 3 calls were compared with MXNet", gap)


if __name__ == "__main__":
    unittest.main()
