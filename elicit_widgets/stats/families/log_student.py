"""The log-t family, which has no mean unless it is truncated."""

from elicit_widgets.stats.families.student import StudentTFamily


class LogStudentTFamily(StudentTFamily):
    """The distribution of a variable whose logarithm follows Student's t."""

    name, title, support = "log-t", "Log-t", "half-line"
    is_exponential = True
