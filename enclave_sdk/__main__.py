import sys

from enclave_sdk.cli import main

sys.exit(main())
