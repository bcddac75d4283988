<Addresses>
  <Address><Number>51</Number> <Street>Kiln</Street> <Type>Street,</Type> <Unit>Apt 4,</Unit> <Town>Port Elvan</Town> <Postcode>34988</Postcode></Address>
  <Address><Number>45</Number> <Street>Willow</Street> <Type>Ave</Type> <Town>Varn Bridge</Town></Address>
  <Address><Number>72</Number> <Street>Tanner</Street> <Type>Avenue,</Type> <Town>Upper Senn</Town> <Postcode>99443</Postcode></Address>
  <Address><Number>3</Number> <Street>Weir</Street> <Type>Rd</Type> <Unit>Apt 7</Unit> <Town>East Marrow</Town></Address>
  <Address><Number>240</Number> <Street>Willow</Street> <Type>Drive,</Type> <Unit>Unit 22B,</Unit> <Town>Kestby</Town> <Postcode>48460</Postcode></Address>
  <Address><Number>1696</Number> <Street>Harbour</Street> <Type>St,</Type> <Town>Kestby</Town></Address>
  <Address><Number>1798</Number> <Street>Kiln</Street> <Type>Ln,</Type> <Town>Varn Bridge</Town> <Postcode>32248</Postcode></Address>
  <Address><Number>1684</Number> <Street>Mill</Street> <Type>St,</Type> <Town>Brella</Town></Address>
  <Address><Number>497</Number> <Street>Kiln</Street> <Type>Drive</Type> <Town>Dorvik</Town></Address>
  <Address><Number>1466</Number> <Street>Old Ferry</Street> <Type>Road,</Type> <Town>East Marrow</Town> <Postcode>23762</Postcode></Address>
  <Address><Unit>Unit 6,</Unit> <Number>7</Number> <Street>Old Ferry</Street> <Type>Road,</Type> <Town>East Marrow</Town> <Postcode>37362</Postcode></Address>
  <Address><Number>2168</Number> <Street>Orchard</Street> <Type>Ln,</Type> <Town>Brella</Town></Address>
</Addresses>
