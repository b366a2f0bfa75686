"""`foldc completion`: print the script with which a shell asks foldc to complete its command line."""

import argparse

from argcomplete import shellcode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))
    parser.epilog = (
        'In ~/.bashrc or ~/.zshrc, write eval "$(foldc completion bash)" or the same with zsh. '
        "In fish, run: foldc completion fish > ~/.config/fish/completions/foldc.fish"
    )


def run(arguments: argparse.Namespace) -> int:
    print(shellcode(["foldc"], shell=arguments.shell))
    return 0
