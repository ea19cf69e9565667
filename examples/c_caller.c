// Runs the model that five_ops saves, from C.
//
// usage: c_caller MODEL
#include <inttypes.h>
#include <scull/c_api.h>
#include <stdio.h>
#include <stdlib.h>

static void check(scull_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "error %d: %s\n", scull_error_code(error), scull_error_message(error));
  scull_error_free(error);
  exit(1);
}

static void warn(const char* message, void* stream) { fprintf(stream, "warning: %s\n", message); }

static scull_plan* load(const char* path) {
  scull_options* options;
  check(scull_options_new(&options));
  check(scull_options_set_threads(options, 2));
  check(scull_options_set_warning_callback(options, warn, stderr));
  scull_plan* plan;
  scull_error* error = scull_plan_load(path, NULL, options, &plan);
  scull_options_free(options);
  check(error);
  return plan;
}

static void list_feeds(const scull_plan* plan) {
  for (size_t i = 0; i < scull_plan_feed_count(plan); ++i) {
    const scull_type* type = scull_plan_feed_type(plan, i);
    printf("%s has rank %d and %zu LoD levels\n", scull_plan_feed_name(plan, i), scull_type_rank(type),
           scull_type_lod_levels(type));
  }
}

static void feed_readings(scull_session* session) {
  // Three sensors have reported 3, 4 and 2 readings.
  static const float readings[] = {0, 1, 2, 0, 5, 1, 2, 0, 3};
  const int64_t shape[] = {9, 1};
  const int64_t offsets[] = {0, 3, 7, 9};
  const size_t counts[] = {4};
  scull_tensor* tensor;
  check(scull_tensor_wrap(SCULL_FLOAT32, shape, 2, readings, sizeof readings, &tensor));
  check(scull_tensor_set_lod(tensor, offsets, counts, 1));
  check(scull_session_feed(session, "readings", tensor));
  scull_tensor_free(tensor);
}

// These numbers are converted to the dtype that the model declares.
static void feed_three(scull_session* session, const char* name, int32_t a, int32_t b, int32_t c) {
  const int32_t numbers[] = {a, b, c};
  const int64_t shape[] = {3};
  scull_tensor* tensor;
  check(scull_tensor_copy(SCULL_INT32, shape, 1, numbers, sizeof numbers, &tensor));
  check(scull_session_feed(session, name, tensor));
  scull_tensor_free(tensor);
}

static void print_measures(const scull_session* session) {
  scull_tensor* measures;
  check(scull_session_fetch(session, "measures", &measures));
  const int64_t* shape = scull_type_shape(scull_tensor_type(measures));
  const float* values = scull_tensor_data(measures);
  for (int64_t row = 0; row < shape[0]; ++row) {
    printf("sensor %" PRId64 ":", row);
    for (int64_t column = 0; column < shape[1]; ++column) printf("\t%g", *values++);
    printf("\n");
  }
  scull_tensor_free(measures);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: c_caller MODEL\n");
    return 2;
  }
  scull_plan* plan = load(argv[1]);
  list_feeds(plan);

  scull_session* session;
  check(scull_session_new(plan, &session));
  feed_readings(session);
  feed_three(session, "limits", 2, 2, 1);
  feed_three(session, "places", 2, 1, 0);
  check(scull_session_run(session, NULL, SCULL_NO_TIMEOUT));
  print_measures(session);

  scull_session_free(session);
  scull_plan_free(plan);
  return 0;
}
