if(TARGET copool_config)
  add_test_folder(config copool::config)
  target_compile_definitions(config_tests PRIVATE
    SAMPLE_FILE="${PROJECT_SOURCE_DIR}/examples/copool.toml")
endif()
