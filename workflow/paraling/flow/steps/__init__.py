"""What each rule does: read, call the library, write atomically."""
