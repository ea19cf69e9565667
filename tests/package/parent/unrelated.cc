int Unrelated() { return 0; }
