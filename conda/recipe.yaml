# rattler-build build --recipe conda --channel conda-forge
context:
  version: 0.1.0

package:
  name: russet
  version: ${{ version }}

source:
  path: ..

build:
  number: 0
  script:
    - cmake -S cmake/source_libraries -B libraries -G Ninja -DCMAKE_INSTALL_PREFIX="$PWD/libraries" -DLIBRARIES="protozero;samplerate"
    - cmake --build libraries
    - export CMAKE_GENERATOR=Ninja SKBUILD_CMAKE_DEFINE="PROTOZERO_INCLUDE_DIR=$PWD/libraries/include"
    - export LDFLAGS="$LDFLAGS -L$PWD/libraries/lib"
    - export PKG_CONFIG_PATH="$PWD/libraries/lib/pkgconfig:$PREFIX/lib/pkgconfig"
    # The build's two Python tools come from PyPI, which has the versions that it needs.
    - env -u PIP_NO_INDEX -u PIP_NO_DEPENDENCIES $PYTHON -m pip install --target tools --requirement requirements/build.txt
    - PYTHONPATH="$PWD/tools" $PYTHON -m pip install --no-build-isolation --no-deps --verbose .

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake
    - ninja
    - pkg-config
    - shaderc
  host:
    - cli11
    - flatbuffers
    - fmt
    - libhwy
    - libjpeg-turbo
    - libpng
    - libsndfile
    - libutf8proc
    - libvulkan-headers
    - libzip
    - nlohmann_json
    - pcre2
    - pip
    - python
    - xxhash
    - yaml-cpp
    - zlib
  run:
    - numpy >=1.23
    - pillow >=9.1
    - python
  ignore_run_exports:
    by_name:
      - flatbuffers

tests:
  - python:
      imports:
        - russet
  - script:
      - russet quantize examples/digits/digits.mlpackage --data examples/digits/calibration.npz -o int8.mlpackage
    files:
      source:
        - examples/digits/

about:
  summary: Run, compress and check Core ML models on any machine
  license: Apache-2.0
  license_file:
    - LICENSE
    - libraries/licences/
