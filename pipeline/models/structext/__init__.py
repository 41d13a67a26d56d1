"""StrucTexT: one transformer over a page's words, their places and its picture."""
