"""Constants that opperf itself no longer reads."""

NATIVE_PATHS = ("CMakeLists.txt", "config.cmake", "cmake", "include", "src", "plugin", "3rdparty")
