"""Run the command line as `python -m crftag`."""

from crftag.cli.main import main

if __name__ == "__main__":
    main()
