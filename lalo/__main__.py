from lalo.cli import main

raise SystemExit(main())
