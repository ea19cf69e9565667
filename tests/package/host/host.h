#pragma once

// Uses the host's messages and the model in the folder, and prints what came of it.
void Serve(const char* folder);
