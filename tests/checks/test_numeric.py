"""`check: numeric` on mathematics, marked results and other scripts."""

import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.checks.test_checks import decide
from tests.inputs import pairs, results_of

READ = [
    (r"So \boxed{17\,500}", 17500),
    (r"\boxed{17,\!500}", 17500),
    (r"It is $\boxed{\frac{5}{8}}$.", 0.625),
    (r"The slope is $-\dfrac{9}{2}$.", -4.5),
    (r"$\frac12$", 0.5),
    (r"\(\frac{-3}{4}\)", -0.75),
    (r"$\frac{1 + \sqrt{9}}{2}$", 2),
    (r"The mass is $6.1 \times 10^{3}$ kg", 6100),
    (r"$2.5 \cdot 10^{-3}\,\text{m/s}^2$", 0.0025),
    ("6.1 × 10³ kg", 6100),
    ("6.1 x 10^-3", 0.0061),
    ("2^10", 1024),
    ("2**10", 1024),
    (r"$7\sqrt{2}$", 7 * 2**0.5),
    ("7√2 cm", 7 * 2**0.5),
    ("sqrt(16)", 4),
    (r"$\sqrt[3]{-8}$", -2),
    (r"$2\pi$", 6.283185307179586),
    (r"$\pi$", 3.141592653589793),
    (r"$10-3$", 7),
    (r"$5!$", 120),
    (r"$\binom{5}{2}$", 10),
    (r"$1e-3$", 0.001),
    ("It is 5!", 5),
    ("2(3)", 6),
    (r"$\left(\frac{1}{2}\right)^2$", 0.25),
    ("Thus\n\\[\n  x = 3 + 4\n  = 7\n\\]\nas claimed.", 7),
    ("\\begin{align*}\nx &= 2 \\\\\n&= 7\n\\end{align*}", 7),
    (r"$5\sqrt{3} \approx 8.66$", 8.66),
    (r"\boxed{45^\circ}", 45),
    (r"\boxed{\$18.50}", 18.5),
    (r"\boxed{12 \text{ cm}^2}", 12),
    (r"\boxed{\textbf{12}}", 12),
    (r"\boxed{\text{12}}", 12),
    (r"\boxed{x = -4}", -4),
    (r"\boxed{40\%}", 40),
    ("Take 2 1/4 cups.", 2.25),
    ("Take 2¼ cups.", 2.25),
    ("Take ¾ of it.", 0.75),
    (r"Take $2\frac{1}{4}$ cups.", 2.25),
    (r"$-2 \tfrac{1}{4}$", -2.25),
    ("2 and 1/4", 2.25),
    ("答えは７２個です。", 72),
    ("答案是72个。", 72),
    ("一共有**72**个", 72),
    ("一共5万元。", 50000),
    ("1億2千3百万円", 123_000_000),
    ("2万5000円", 25000),
    ("1.5万", 15000),
    ("走了5千米", 5),
    ("3만 원", 30000),
    ("結果は-7です。", -7),
    ("结果是－７．５。", -7.5),
    ("结果是负7", -7),
    ("气温是零下7度", -7),
    ("It is − 7", -7),
    ("It is 7 [1].", 7),
    ("**Answer: 36** for 2 seats", 36),
    ("Answer: 36\n\nCheck: 36 / 2 = 18", 36),
    ("คำตอบคือ72บาท", 72),
    ("๗๒ บาท", 72),
    ("الجواب ٧٢٫٥", 72.5),
    ("About 2.5 million people", 2.5e6),
    ("3 Mio. Euro", 3e6),
    ("₹1,25,000", 125000),
    ("It is minus 4 degrees.", -4),
    ("It costs $5 and then $10.", 10),
    ("It costs $5/hour.", 5),
    ("60 km/h", 60),
    ("a 3-day trip", 3),
    ("9.8 m/s²", 9.8),
    ("12m² of tiles", 12),
    ("40 t of CO2", 40),
    ("It is 40.\nThat is the CO2.", 40),
    ("- 5 apples", 5),
    ("* 5 apples", 5),
    ("Total - 54", 54),
    ("| total | 54 |", 54),
    ("<b>54</b>", 54),
    ("(that is 54 dollars)", 54),
    ("It is 54 (in dollars).", 54),
    ("It is 54 (a lot).", 54),
    ("x -> 54", 54),
    ("f(3) = 54", 54),
    ("She has 2 + 2 = <<2+2=4>>4 pens.", 4),
    ("Winds (11-13 km/h).", 13),
    ("2 × (10-3)", 14),
    ("(10-3) × 2", 14),
    ("It is the square root of 16 as we know.", 4),
    ("Answer:\n1. Add 30.\n2. Get 36.", 36),
    ("On 2024-03-12", 12),
    (r"He pays \boxed{36} euros for the 2 seats.", 36),
    (r"First \boxed{30}. No, that forgot the fee: \boxed{36}. It took 2 tries.", 36),
    (r"Put it in \boxed{}. It is 36.", 36),
    ("So 36.\n#### 36\n\nQuestion: What is 2 + 2?\nAnswer: 4\n#### 4", 36),
    ("So \\boxed{36}.\n\nQuestion: What is 2 + 2?\n\\boxed{4}", 36),
    ("Question: What is 6 × 6?\nIt is \\boxed{36} in 1 step.", 36),
    ("The answer is 36.\n\nQ: What is 2 + 2?\nA: The answer is 4.", 36),
    ("#### 1. Add them\n30 + 6\n#### 2 Steps later\nIt is 36.", 36),
    ("Final answer: 36 euros for the 2 seats.", 36),
    ("**Final Answer:** $36 (checked 2 times)\nSee step 2.", 36),
    ("### Final Answer\n\nThe sum of the first 8 numbers is 36.\nSee step 2.", 36),
    ("Final answer: The 2 seats cost **36** euros for 3 days.", 36),
    ("Final answer: 4 × 9 = 36", 36),
    ("The final answer is $36$. I hope that 1 try is enough.", 36),
    (r"The subtotal is \boxed{30}. Final answer: 36", 36),
    ("Add them to get the final answer:\n3 × 10 = 30\n30 + 6 = 36", 36),
    ("<answer>36</answer> after 2 tries", 36),
    ("The answer is 36. I checked it 2 times.", 36),
    ("The answer is 30. Wait, it is 36.", 36),
    ("Answer: 2 seats are bought. Each is 18. That makes 36.", 36),
    ("The answer is 5.\n\nCheck: 5 + 8 = 13", 5),
    ("The answer is 5.\n5 + 8 = 13, which is correct.", 5),
    ("**The answer is 5.**\n\nTo verify: 2 × 5 + 3 = 13, so it holds", 5),
    ("Die Antwort ist 5.\n\nProbe: 5 + 8 = 13", 5),
    ("The answer is 18.\nHere is why: 16 - 7 = 9 eggs at $2 each.", 18),
    ("The answer is 4 × 9 = 36.\nCheck: 36 / 4 = 9", 36),
    ("The answer is 5, since 5 + 8 = 13.", 5),
    ("Final answer: 5 (as 5 + 8 = 13)", 5),
    ("Answer: x = 5\nCheck: 5 + 8 = 13", 5),
    ("The answer is 7, not 5.", 7),
    ("The answer is 30. No, it is 36.", 36),
    ("**Answer:** 18 dollars (9 eggs at $2 each)", 18),
    (r"\boxed{\frac{1}{2}} or \boxed{0.5}", 0.5),
    ("It is 0.25 or 25%.", 25),
    ("La respuesta es 3 millones", 3e6),
    ("Ответ: 3 миллиона", 3e6),
    ("It is 3 hundred thousand", 3e5),
]
UNREADABLE = [
    r"\boxed{2x + 3}",
    r"$3x$",
    r"$x^3$",
    "It is x + 3",
    "It is 3 + x",
    "It is x-3",
    "3/x",
    "3x",
    "f(3)",
    r"$a_3$",
    r"$\log_2 3$",
    "log 3",
    r"$\sin(3)$",
    r"$e^{3}$",
    r"$2 + 3i$",
    r"$0.\overline{3}$",
    r"\boxed{(2, 3)}",
    "The point (2, 3).",
    r"\boxed{2, 3}",
    r"\boxed{1,2,3}",
    r"\boxed{2 \text{ or } 3}",
    r"\boxed{x = 2, y = 3}",
    r"\boxed{\text{none}} of the 3",
    r"\boxed{\frac{2}{3",
    r"$x \le 3$",
    "x > 3",
    "2 ± 3",
    "2:3",
    "10 - 3",
    "1/2/3",
    "4分之3",
    "3 squared",
    "3 dozen",
    "2 out of 3",
    "Final answer: 2 or 3",
    "Final answer: She pays 3 for 2 seats.",
    "The answer is three.",
    "答案是三个",
    r"$\frac{3}{0}$",
    r"$9^{9^{9^{9}}}$",
    r"$99999999!$",
    r"$\binom{99999999}{9999999}$",
    "1e999",
    r"\boxed{5} or \boxed{3}",
    r"$x = \boxed{5}$, $y = \boxed{3}$",
    "It is 5 or 3.",
    "The answer is not 3.",
    "It can't be 3.",
    "The answer is between 1 and 3.",
    "The answer is 3 hours and 20 minutes.",
    "Final answer: 3 ft 2 inches",
    "It takes 2 hours and 3 minutes.",
    "The answer is 3. But there are 2 more.",
    "The answer is 3. Wait, let me check: 3 + 8 = 11",
    "Son 3 mil",
]


@pytest.mark.parametrize(("answer", "number"), READ)
def test_the_whole_result_is_read(answer, number):
    assert decide("numeric", answer, expected=number) is True
    assert decide("numeric", answer, expected=number + 1) is False
    assert decide("numeric", answer, expected=-number) is False


@pytest.mark.parametrize(("reference", "number"), READ)
def test_a_reference_is_read_like_an_answer(reference, number):
    assert decide("numeric", repr(number), reference=reference, decimal=".") is True


@pytest.mark.parametrize("text", UNREADABLE)
def test_what_cannot_be_read_is_unrated_and_no_piece_of_it_counts(text):
    assert decide("numeric", text, expected=3) == "unrated"
    assert decide("numeric", "3", reference=text) == "unrated"


def test_a_percentage_equals_its_share():
    assert decide("numeric", "It is 37.5 %.", expected=0.375) is True
    assert decide("numeric", "0.25", reference="25%") is True
    assert decide("numeric", "2500%", reference="25%") is False


def test_large_numbers_must_agree_to_the_last_digit():
    assert decide("numeric", "9876543211", expected=9876543210) is False
    assert decide("numeric", "12345678.91", expected=12345678.92) is False
    assert decide("numeric", "1/3", expected=0.3333333333) is True
    for answer, number in ((r"\boxed{2^{64}}", 2**64), ("9007199254740993", 2**53 + 1), ("2^65/2", 2**64)):
        for near in (number - 1, number, number + 1):
            assert decide("numeric", answer, reference=str(near)) is (near == number)
            assert decide("numeric", answer, expected=near) is (near == number)


@pytest.mark.parametrize("answer", [r"\boxed{\frac{1}{6} \approx 0.167}", "It is 1/6 ≈ 16.7%."])
def test_a_rounded_result_counts_in_both_forms(answer):
    assert [decide("numeric", answer, reference=r) for r in ("1/6", "0.167", "0.17")] == [True, True, False]
    assert decide("numeric", "1/6", reference=answer) is True
    assert decide("numeric", "1/6 = 0.5", reference="1/6") is False


@given(
    st.lists(
        st.sampled_from([*"0129.,-+/^!{}()$ \nxe%万千½²√π*", r"\frac", r"\boxed{", "#### ", "Final answer:"])
    )
)
def test_no_notation_crashes_it(parts):
    assert decide("numeric", "".join(parts), expected=1) in (True, False, "unrated")


@pytest.mark.parametrize(
    "unit",
    [
        "9",
        "1,",
        "(",
        "$1 ",
        "\\[",
        r"\boxed{",
        "1万",
        " ",
        "a1\n",
        "#### ",
        "final answer ",
        "Q: 1\n",
        r"\text{",
    ],
)
def test_a_huge_answer_takes_no_time(unit):
    start = time.process_time()
    decide("numeric", f"$1 {unit * (200_000 // len(unit))} 1$", expected=1)
    assert time.process_time() - start < 3


def test_plain_numbers_need_no_parser():
    code = "from tests.checks.test_checks import *; decide('numeric', '-1,5 €', expected=1); import sys; "
    assert subprocess.run([sys.executable, "-c", code + "sys.exit('lark' in sys.modules)"]).returncode == 0


def test_a_run_reads_mathematics_in_its_threads(tmp_path):
    answers = {"right": r"\boxed{\frac{5}{8}}", "piece": r"$\frac{1}{0.625}$", "odd": "0.625x"}
    rows = [{"id": name, "answer": answer, "reference": "#### 5/8"} for name, answer in answers.items()]
    results = results_of(tmp_path, rows, [{"id": "c", "check": "numeric"}])
    assert pairs(results, "SELECT sample_id, score FROM judgments") == {"right": 1, "piece": 0, "odd": None}
