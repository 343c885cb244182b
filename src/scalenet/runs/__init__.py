"""Many fits: side by side, on workers, stored and resumed."""
