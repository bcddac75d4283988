<Addresses>
  <Address><Number>153</Number> <Street>Beacon Hill</Street> <Type>Way,</Type> <Unit>Flat 24B,</Unit> <Town>East Marrow</Town> <Postcode>71638</Postcode></Address>
  <Address><Number>51</Number> <Street>Salt Marsh</Street> <Type>Way,</Type> <Town>Kestby</Town></Address>
  <Address><Number>2036</Number> <Street>Juniper</Street> <Type>Lane</Type> <Unit>Apt 20</Unit> <Town>New Halden</Town> <Postcode>27583</Postcode></Address>
  <Address><Unit>Flat 32,</Unit> <Number>1886</Number> <Street>Juniper</Street> <Type>Way,</Type> <Town>Kestby</Town> <Postcode>80005</Postcode></Address>
  <Address><Number>217</Number> <Street>Lantern</Street> <Type>Avenue,</Type> <Town>Ostrel</Town></Address>
  <Address><Number>1193</Number> <Street>Heron</Street> <Type>Road</Type> <Town>Varn Bridge</Town></Address>
  <Address><Unit>Apt 27,</Unit> <Number>55</Number> <Street>Mill</Street> <Type>Drive,</Type> <Town>New Halden</Town></Address>
  <Address><Number>71</Number> <Street>Mill</Street> <Type>Ave,</Type> <Town>Dorvik</Town> <Postcode>88612</Postcode></Address>
  <Address><Number>1294</Number> <Street>Salt Marsh</Street> <Type>Rd</Type> <Town>Upper Senn</Town> <Postcode>28130</Postcode></Address>
  <Address><Number>2230</Number> <Street>Heron</Street> <Type>Drive,</Type> <Town>Ostrel</Town> <Postcode>93137</Postcode></Address>
  <Address><Number>71</Number> <Street>Juniper</Street> <Type>Drive,</Type> <Unit>Suite 28A,</Unit> <Town>Upper Senn</Town> <Postcode>90713</Postcode></Address>
  <Address><Number>1242</Number> <Street>Old Ferry</Street> <Type>Drive,</Type> <Unit>Suite 30A,</Unit> <Town>Dorvik</Town></Address>
  <Address><Number>1969</Number> <Street>Tanner</Street> <Type>St</Type> <Town>Upper Senn</Town> <Postcode>58385</Postcode></Address>
  <Address><Number>638</Number> <Street>Kiln</Street> <Type>Ave,</Type> <Unit>Unit 7,</Unit> <Town>East Marrow</Town> <Postcode>98875</Postcode></Address>
  <Address><Number>1418</Number> <Street>Kiln</Street> <Type>Ln,</Type> <Town>Brella</Town> <Postcode>95227</Postcode></Address>
  <Address><Number>35</Number> <Street>Mill</Street> <Type>Way,</Type> <Town>East Marrow</Town> <Postcode>85344</Postcode></Address>
  <Address><Number>1295</Number> <Street>Copper Beech</Street> <Type>Avenue,</Type> <Unit>Apt 40A,</Unit> <Town>Kestby</Town> <Postcode>84492</Postcode></Address>
  <Address><Number>20</Number> <Street>Weir</Street> <Type>Drive,</Type> <Town>Ostrel</Town> <Postcode>39109</Postcode></Address>
  <Address><Number>2225</Number> <Street>Tanner</Street> <Type>Street</Type> <Town>Port Elvan</Town></Address>
  <Address><Number>89</Number> <Street>Juniper</Street> <Type>Drive,</Type> <Unit>Flat 3,</Unit> <Town>Dorvik</Town> <Postcode>25835</Postcode></Address>
  <Address><Unit>Apt 34B,</Unit> <Number>565</Number> <Street>Salt Marsh</Street> <Type>Ave,</Type> <Town>Ostrel</Town> <Postcode>18043</Postcode></Address>
  <Address><Number>130</Number> <Street>Harbour</Street> <Type>Rd,</Type> <Unit>Apt 11,</Unit> <Town>Tollin</Town> <Postcode>91014</Postcode></Address>
  <Address><Number>61</Number> <Street>Mill</Street> <Type>St,</Type> <Town>Dorvik</Town> <Postcode>18967</Postcode></Address>
  <Address><Unit>Apt 33B,</Unit> <Number>393</Number> <Street>Harbour</Street> <Type>Lane,</Type> <Town>New Halden</Town> <Postcode>44724</Postcode></Address>
  <Address><Number>49</Number> <Street>Mill</Street> <Type>Avenue</Type> <Unit>Apt 9</Unit> <Town>Varn Bridge</Town></Address>
  <Address><Number>6</Number> <Street>Long Meadow</Street> <Type>Ln,</Type> <Town>Upper Senn</Town> <Postcode>64826</Postcode></Address>
  <Address><Number>29</Number> <Street>Old Ferry</Street> <Type>Avenue,</Type> <Unit>Suite 38,</Unit> <Town>Upper Senn</Town></Address>
  <Address><Number>16</Number> <Street>Harbour</Street> <Type>Road</Type> <Town>Upper Senn</Town> <Postcode>23517</Postcode></Address>
  <Address><Number>61</Number> <Street>Harbour</Street> <Type>Rd,</Type> <Town>Ostrel</Town> <Postcode>23015</Postcode></Address>
  <Address><Number>4</Number> <Street>Old Ferry</Street> <Type>Road</Type> <Town>Varn Bridge</Town></Address>
  <Address><Number>12</Number> <Street>Heron</Street> <Type>Way,</Type> <Town>Port Elvan</Town></Address>
  <Address><Number>1123</Number> <Street>Harbour</Street> <Type>Ave,</Type> <Unit>Flat 5,</Unit> <Town>Upper Senn</Town> <Postcode>55912</Postcode></Address>
  <Address><Number>49</Number> <Street>Juniper</Street> <Type>St</Type> <Town>Kestby</Town></Address>
  <Address><Number>67</Number> <Street>Harbour</Street> <Type>St</Type> <Town>Brella</Town> <Postcode>73373</Postcode></Address>
  <Address><Number>57</Number> <Street>Beacon Hill</Street> <Type>Street</Type> <Town>Brella</Town> <Postcode>51267</Postcode></Address>
  <Address><Number>1311</Number> <Street>Beacon Hill</Street> <Type>Street</Type> <Town>Tollin</Town> <Postcode>72847</Postcode></Address>
  <Address><Number>1813</Number> <Street>Orchard</Street> <Type>Ln</Type> <Unit>Suite 16A</Unit> <Town>New Halden</Town></Address>
  <Address><Number>396</Number> <Street>Mill</Street> <Type>Ln,</Type> <Town>East Marrow</Town></Address>
  <Address><Number>990</Number> <Street>Kiln</Street> <Type>Street,</Type> <Town>Tollin</Town> <Postcode>91514</Postcode></Address>
  <Address><Number>33</Number> <Street>Tanner</Street> <Type>St,</Type> <Town>Kestby</Town> <Postcode>21262</Postcode></Address>
  <Address><Number>94</Number> <Street>Old Ferry</Street> <Type>Avenue,</Type> <Unit>Suite 3A,</Unit> <Town>Upper Senn</Town> <Postcode>73687</Postcode></Address>
  <Address><Number>2106</Number> <Street>Salt Marsh</Street> <Type>Way,</Type> <Town>Upper Senn</Town> <Postcode>46013</Postcode></Address>
  <Address><Number>2260</Number> <Street>Heron</Street> <Type>Way,</Type> <Town>Upper Senn</Town></Address>
  <Address><Number>85</Number> <Street>Tanner</Street> <Type>Drive,</Type> <Town>Ostrel</Town> <Postcode>97409</Postcode></Address>
  <Address><Number>92</Number> <Street>Salt Marsh</Street> <Type>St,</Type> <Town>Upper Senn</Town></Address>
  <Address><Number>865</Number> <Street>Weir</Street> <Type>Ave,</Type> <Unit>Flat 22B,</Unit> <Town>Brella</Town></Address>
  <Address><Unit>Unit 23,</Unit> <Number>50</Number> <Street>Mill</Street> <Type>Ln,</Type> <Town>Ostrel</Town> <Postcode>77465</Postcode></Address>
  <Address><Unit>Unit 29,</Unit> <Number>720</Number> <Street>Heron</Street> <Type>Road,</Type> <Town>New Halden</Town></Address>
  <Address><Number>51</Number> <Street>Harbour</Street> <Type>Street,</Type> <Unit>Flat 37B,</Unit> <Town>Ostrel</Town> <Postcode>84497</Postcode></Address>
  <Address><Number>48</Number> <Street>Copper Beech</Street> <Type>Lane,</Type> <Town>Kestby</Town> <Postcode>86422</Postcode></Address>
  <Address><Number>1326</Number> <Street>Old Ferry</Street> <Type>Drive,</Type> <Town>East Marrow</Town></Address>
  <Address><Number>1057</Number> <Street>Lantern</Street> <Type>Way,</Type> <Town>Varn Bridge</Town> <Postcode>79408</Postcode></Address>
  <Address><Number>83</Number> <Street>Willow</Street> <Type>St,</Type> <Town>Brella</Town> <Postcode>21630</Postcode></Address>
  <Address><Number>64</Number> <Street>Tanner</Street> <Type>Avenue,</Type> <Unit>Suite 40,</Unit> <Town>Upper Senn</Town></Address>
  <Address><Number>27</Number> <Street>Juniper</Street> <Type>Street,</Type> <Unit>Apt 6A,</Unit> <Town>Varn Bridge</Town> <Postcode>15596</Postcode></Address>
  <Address><Number>758</Number> <Street>Weir</Street> <Type>Ln,</Type> <Town>Port Elvan</Town> <Postcode>65326</Postcode></Address>
  <Address><Number>2002</Number> <Street>Harbour</Street> <Type>Ln,</Type> <Town>Brella</Town> <Postcode>14881</Postcode></Address>
  <Address><Number>1933</Number> <Street>Harbour</Street> <Type>Street,</Type> <Town>Dorvik</Town></Address>
  <Address><Number>59</Number> <Street>Lantern</Street> <Type>Street,</Type> <Town>Dorvik</Town> <Postcode>62919</Postcode></Address>
  <Address><Number>18</Number> <Street>Copper Beech</Street> <Type>Ln,</Type> <Town>Brella</Town> <Postcode>12939</Postcode></Address>
</Addresses>
