from tests.assessments.llm.scripted import model  # noqa: F401
