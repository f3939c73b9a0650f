warpmark_library(validate
  SOURCES expectation.cpp forecaster.cpp mismatch.cpp narrow.cpp
  PUBLIC core oracle
  PRIVATE text fmt::fmt)
