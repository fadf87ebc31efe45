"""What a project's build files say about targets, include paths and defines. They are read, never run."""
