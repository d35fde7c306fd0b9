"""`python -m evo` is the `evopanel` command."""

from evo.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
