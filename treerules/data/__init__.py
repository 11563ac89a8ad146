"""Users' tables and targets into checked columns."""
