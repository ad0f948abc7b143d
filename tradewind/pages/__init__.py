"""What people see: the dashboard's and the widget's files, the report, and tables as CSV."""

from pathlib import Path

FILES = Path(__file__).parent
STATIC = FILES / "static"
