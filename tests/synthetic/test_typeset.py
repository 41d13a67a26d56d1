from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.synthetic.typeset import Font, mark, paragraph

words = st.lists(st.text("abWi1.é", min_size=1, max_size=14), min_size=1, max_size=12).map(" ".join)


@settings(derandomize=True, deadline=None)
@given(before=st.just("") | words, value=words, width=st.floats(20, 400), align=st.sampled_from([0, 0.5, 1]))
def test_a_paragraph_keeps_its_text_and_its_tag_within_its_width(before, value, width, align):
    runs = paragraph(f"{before} {mark('total', value)}", Font("Helvetica", 10), width, align).runs
    assert " ".join(run.text for run in runs) == f"{before} {value}".strip()
    tagged = [(m.path, run.text[m.start : m.end]) for run in runs for m in run.marks]
    assert " ".join(text for _, text in tagged) == value
    assert [path for path, _ in tagged] == ["total"] + ["+total"] * (len(tagged) - 1)
    assert all(run.x >= 0 and run.font.edges(run.text, run.x)[-1] <= width + 1e-6 for run in runs)
