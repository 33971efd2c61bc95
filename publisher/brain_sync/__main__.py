"""`python -m brain_sync` is `brain-sync`."""

from brain_sync.launch import main

if __name__ == "__main__":
    main()
