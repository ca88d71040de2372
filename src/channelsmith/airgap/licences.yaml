# Licences that affect redistribution. Each term of a package's licence is given to the first
# rule whose `licence` it holds; a rule with `packages` fits those packages whatever they declare.
# Both are regular expressions, and case does not count.

kinds:
  limits: Terms that limit redistribution
  unclear: Terms that must be read first
  source: Terms that ask for source code on redistribution

rules:
  - id: nvidia-source
    kind: limits
    licence: 'nvidia.source.code'
    terms: >-
      NVIDIA's Source Code License allows non-commercial use only, and must go with every copy.

  - id: nvidia
    kind: limits
    licence: 'nvidia|cudnn|cutensor|tensorrt|\bcuda\b'
    terms: >-
      NVIDIA's licence agreements let only named parts be redistributed, inside an application, and not as a
      product of their own. Keep this within your organisation, unless you have checked the agreement.

  # The id is stored in SBOMs, so it keeps its older name.
  - id: makers-wheel
    kind: limits
    packages: 'pytorch-upstream|torchvision-upstream'
    terms: >-
      The upstream wheels can have NVIDIA's and Intel's libraries built in, which keep their own terms,
      although the declared licence does not name them.

  - id: fcos-academic
    kind: limits
    licence: 'fcos.academic'
    terms: FCOS is under BSD-2-Clause for academic use only. For commercial use its authors must be asked.

  - id: non-commercial
    kind: limits
    licence: 'non.?commercial|\bby.nc\b|academic (use|only)|research (use|only)'
    terms: Commercial use is not allowed.

  - id: intel
    kind: limits
    licence: 'intel'
    terms: >-
      Intel's licences let its libraries be redistributed only unmodified and with their notices, and forbid
      reverse engineering.

  - id: proprietary
    kind: limits
    licence: 'proprietary|eula|end.user|\bbusl|\bsspl|elastic|commons.clause'
    terms: The licence is not an open-source one, and may forbid redistribution.

  - id: debian-libraries
    kind: source
    licence: 'debian.libraries'
    terms: >-
      It holds libraries from Debian, some under the GPL or LGPL. Debian's source packages have their source,
      and info/licenses/ in the package has each one's terms.

  - id: copyleft
    kind: source
    licence: '\b[al]?gpl|general public|\b(mpl|epl|cddl|eupl|cecill|osl)\b|mozilla|by.sa\b'
    terms: Whoever gives the binaries to another organisation must offer their source under the same licence.

  # What is left of an SPDX expression is taken as free to redistribute with its notices. Anything else gets this rule.
  - id: unknown
    kind: unclear
    licence: '^$|^licenseref-(?!public.domain)'
    terms: The package names no licence, or none that is known here. Its own info/licenses/ may hold the text.

# Names that older packages give to licences that only ask for their notices to be kept.
permissive: '(\d.clause |new |modified |simplified )?(bsd|mit|apache|psf|zlib|isc|public.domain)[\w .,/-]{0,20}'
