"""``python -m dimtrack``."""

from dimtrack.cli import run

if __name__ == "__main__":
    run()
