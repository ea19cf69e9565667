add_executable(five_ops five_ops.cc)
target_link_libraries(five_ops PRIVATE scull::scull)

add_executable(text_cnn text_cnn.cc text_corpus.cc)
target_link_libraries(text_cnn PRIVATE scull::scull)
