# Files in the source's top folder that hold a licence.
file_names: '(?i)(?:[a-z0-9]+[-_])?(?:licen[sc]es?|copying|notice|unlicense)(?:[-._][\w.-]*)?'

# `names` are what metadata calls the licence. A text is that licence if it holds all of its `phrases`.
# The first that fits is taken, so a licence stands before those whose words it contains.
known:
  - spdx: LicenseRef-NVIDIA-Source-Code-License
    phrases: [nvidia source code license]
  - spdx: CC-BY-NC-SA-4.0
    names: [CC BY-NC-SA 4.0]
    phrases: [attribution noncommercial sharealike 4 0]
  - spdx: CC-BY-NC-4.0
    names: [CC BY-NC 4.0]
    phrases: [attribution noncommercial 4 0]
  - spdx: Apache-2.0
    names: [Apache 2, Apache2, Apache License 2.0, "Apache License, Version 2.0", Apache Software License 2.0]
    phrases: [apache license version 2 0]
  - spdx: MPL-2.0
    names: [Mozilla Public License 2.0 (MPL 2.0)]
    phrases: [mozilla public license version 2 0]
  - spdx: AGPL-3.0-only
    names: [AGPLv3, GNU Affero General Public License v3]
    phrases: [gnu affero general public license version 3 19 november 2007]
  - spdx: LGPL-3.0-only
    names: [LGPLv3, GNU Lesser General Public License v3 (LGPLv3)]
    phrases: [gnu lesser general public license version 3 29 june 2007]
  - spdx: LGPL-2.1-only
    phrases: [gnu lesser general public license version 2 1 february 1999]
  - spdx: GPL-3.0-only
    names: [GPLv3, GPL-3.0, GNU General Public License v3 (GPLv3)]
    phrases: [gnu general public license version 3 29 june 2007]
  - spdx: GPL-2.0-only
    names: [GPLv2, GPL-2.0, GNU General Public License v2 (GPLv2)]
    phrases: [gnu general public license version 2 june 1991]
  - spdx: GPL-3.0-or-later
    names: [GPLv3+, GNU General Public License v3 or later (GPLv3+)]
  - spdx: GPL-2.0-or-later
    names: [GPLv2+, GNU General Public License v2 or later (GPLv2+)]
  - spdx: BSD-4-Clause
    phrases: [redistribution and use in source and binary forms, all advertising materials mentioning]
  - spdx: BSD-3-Clause
    names: [BSD 3-Clause License, 3-Clause BSD, BSD-3, New BSD, New BSD License]
    phrases: [redistribution and use in source and binary forms, to endorse or promote products]
  - spdx: BSD-2-Clause
    names: [BSD 2-Clause License, 2-Clause BSD, BSD-2, Simplified BSD]
    phrases: [redistribution and use in source and binary forms]
  - spdx: BSL-1.0
    names: [Boost Software License 1.0 (BSL-1.0)]
    phrases: [boost software license version 1 0]
  - spdx: MIT
    names: [MIT License, The MIT License, MIT Licence]
    phrases: [permission is hereby granted free of charge, the above copyright notice and this permission notice]
  - spdx: ISC
    names: [ISC License (ISCL)]
    phrases: [distribute this software for any purpose with or without fee, provided that the above copyright]
  - spdx: Unlicense
    names: [The Unlicense (Unlicense)]
    phrases: [free and unencumbered software released into the public domain]
