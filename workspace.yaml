load_from:
  - python_module:
      module_name: evh_assets.definitions
      working_directory: .
      location_name: evh
