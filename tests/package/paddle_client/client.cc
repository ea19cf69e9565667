#include <iostream>

#include "paddle/include/paddle_inference_api.h"

int main(int, char** argv) {
  for (const std::string& name : CreatePredictor(paddle_infer::Config(argv[1]))->GetInputNames())
    std::cout << name << '\n';
}
